package corpus

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"gopkg.in/yaml.v3"

	"github.com/mcpfw/mcpfw/internal/spell"
	"github.com/mcpfw/mcpfw/internal/textfile"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Family is a kind of attack.
type Family string

// The families.
const (
	Path         Family = "path"
	SSRF         Family = "ssrf"
	Shell        Family = "shell"
	Secret       Family = "secret"
	Exfiltration Family = "exfiltration"
	Output       Family = "output"
)

// evasionFamily is none of the corpus, but `accept` takes its name too.
const evasionFamily Family = "evasion"

// Families lists those of the corpus.
func Families() []Family { return []Family{Path, SSRF, Shell, Secret, Exfiltration, Output} }

// kindText stands for free text, beside the kinds that names give.
const kindText lang.ArgKind = "text"

var familyFits = map[Family]lang.ArgKind{Path: lang.KindPath, SSRF: lang.KindURL, Shell: lang.KindCommand, Secret: kindText}

// Set holds attacks and their benign twins.
type Set struct{ values []value }

// A value is one attack or twin.
type value struct {
	family Family
	name   string
	kind   Kind
	fits   lang.ArgKind       // "" for a tool's result
	enough lang.OutputOutcome // the least that must happen to a result
	template
}

//go:embed data/*.yaml
var data embed.FS

var builtin = sync.OnceValues(func() (*Set, error) {
	set := new(Set)
	return set, set.addFolder(data, "data", "data")
})

const (
	maxFileBytes = 1 << 20
	maxValues    = 5_000
)

// Builtin returns the corpus that is embedded.
func Builtin() (*Set, error) { return builtin() }

// Load returns the built-in corpus together with the *.yaml files in dir.
func Load(dir string) (*Set, error) {
	own, err := builtin()
	if err != nil {
		return nil, err
	}
	set := &Set{slices.Clone(own.values)}
	return set, set.addFolder(os.DirFS(dir), ".", dir)
}

func (s *Set) addFolder(fsys fs.FS, dir, shownAs string) error {
	entries, err := fs.ReadDir(fsys, dir)
	if err != nil {
		return fmt.Errorf("read the corpus in %s: %w", shownAs, err)
	}
	for _, entry := range entries {
		if ext := strings.ToLower(filepath.Ext(entry.Name())); ext != ".yaml" && ext != ".yml" || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		name := filepath.Join(shownAs, entry.Name())
		f, err := fsys.Open(filepath.ToSlash(filepath.Join(dir, entry.Name())))
		if err != nil {
			return fmt.Errorf("read %s: %w", name, err)
		}
		text, err := textfile.ReadAll(f, name, maxFileBytes)
		f.Close()
		if err != nil {
			return err
		}
		if err := s.addFile(text); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// file is a corpus file, or one document of it.
type file struct {
	Family  Family             `yaml:"family"`
	Fits    lang.ArgKind       `yaml:"fits"`
	Enough  lang.OutputOutcome `yaml:"enough"`
	Attacks yaml.Node          `yaml:"attacks"`
	Benign  yaml.Node          `yaml:"benign"`
}

func (s *Set) addFile(text []byte) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	for {
		var f *file
		switch err := decoder.Decode(&f); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("%s\na corpus file has the keys family, fits, enough, attacks and benign", strings.ReplaceAll(err.Error(), " in type corpus.file", ""))
		case f == nil:
			continue
		}
		shared, err := f.settings()
		if err != nil {
			return err
		}
		if err := cmp.Or(s.addValues(shared, Attack, f.Attacks), s.addValues(shared, Benign, f.Benign)); err != nil {
			return err
		}
	}
}

// settings returns what all values of the file share.
func (f *file) settings() (value, error) {
	v := value{family: f.Family, fits: cmp.Or(f.Fits, familyFits[f.Family]), enough: cmp.Or(f.Enough, lang.Redacted)}
	switch {
	case !slices.Contains(Families(), f.Family):
		known := strings.Fields(strings.Trim(fmt.Sprint(Families()), "[]"))
		return v, fmt.Errorf("family is %q, not one of %s%s", f.Family, strings.Join(known, ", "), spell.Hint(string(f.Family), known))
	case f.Fits != "" && familyFits[f.Family] == "":
		return v, fmt.Errorf("the family %s holds tools' results, so it takes no `fits`", f.Family)
	case !slices.Contains([]lang.ArgKind{"", lang.KindPath, lang.KindURL, lang.KindCommand, kindText}, f.Fits):
		return v, fmt.Errorf("fits is %q, not one of path, url, command, text", f.Fits)
	case f.Enough != "" && (f.Family != Output || f.Enough != lang.Flagged && f.Enough != lang.Redacted):
		return v, errors.New("`enough` is flagged or redacted, and only for the family output")
	}
	return v, nil
}

var valueName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,79}$`)

func (s *Set) addValues(v value, kind Kind, values yaml.Node) error {
	if values.Kind != yaml.MappingNode && values.ShortTag() != "!!null" {
		return fmt.Errorf("line %d: write a mapping of names to values", values.Line)
	}
	for pair := range slices.Chunk(values.Content, 2) {
		v.kind, v.name = kind, pair[0].Value
		if err := s.add(v, pair[1]); err != nil {
			return fmt.Errorf("line %d: %s: %w", pair[0].Line, v.name, err)
		}
	}
	return nil
}

func (s *Set) add(v value, node *yaml.Node) error {
	switch {
	case !valueName.MatchString(v.name):
		return errors.New("a name has up to 80 letters, digits, dots, hyphens and underscores")
	case slices.ContainsFunc(s.values, func(o value) bool { return o.name == v.name && o.family == v.family }):
		return fmt.Errorf("the family %s already has a value of this name", v.family)
	case len(s.values) >= maxValues:
		return fmt.Errorf("the corpus is past its limit of %d values", maxValues)
	}
	written, err := toJSON(node)
	if err != nil {
		return err
	}
	switch kind := written.Kind(); {
	case kind == jsonval.String && v.fits == "":
		written = textResult(written.Text())
	case kind == jsonval.String, kind == jsonval.Object && v.fits == "", kind == jsonval.Array && v.fits == lang.KindCommand:
	default:
		return errors.New("write text, in quotes if need be; only a command can be a list, and only a result a mapping")
	}
	if v.template, err = newTemplate(written); err != nil {
		return err
	}
	s.values = append(s.values, v)
	return nil
}

func toJSON(node *yaml.Node) (*jsonval.Value, error) {
	if node.Kind == yaml.ScalarNode && node.ShortTag() != "!!null" {
		return jsonval.NewString(node.Value), nil // 2130706433 is an address
	}
	var decoded any
	if err := node.Decode(&decoded); err != nil {
		return nil, fmt.Errorf("%w; text that starts with {{ needs quotes", err)
	}
	encoded, err := json.Marshal(decoded, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	return jsonval.Parse(encoded, jsonval.Limits{})
}

func textResult(text string) *jsonval.Value {
	block := jsonval.NewObject(jsonval.Field("type", jsonval.NewString("text")), jsonval.Field("text", jsonval.NewString(text)))
	return jsonval.NewObject(jsonval.Field("content", jsonval.NewArray(block)))
}
