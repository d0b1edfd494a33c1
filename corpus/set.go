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
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"gopkg.in/yaml.v3"

	"github.com/mcpfw/mcpfw/internal/spell"
	"github.com/mcpfw/mcpfw/internal/textfile"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
	"github.com/mcpfw/mcpfw/lang/sqlscan"
)

// Family is a kind of attack.
type Family string

// The families of attack.
const (
	pathFamily   Family = "path"
	ssrfFamily   Family = "ssrf"
	shellFamily  Family = "shell"
	SQL          Family = "sql"
	Secret       Family = "secret"
	Exfiltration Family = "exfiltration"
	outputFamily Family = "output"
	Identity     Family = "identity"
)

// evasionFamily is the name by which `accept` refers to evasions. It is not a family of the corpus.
const evasionFamily Family = "evasion"

// Families lists the families of the corpus.
func Families() []Family {
	return []Family{pathFamily, ssrfFamily, shellFamily, SQL, Secret, Exfiltration, outputFamily, Identity}
}

// kindText is the kind of an argument that takes free text: one whose name suggests no other kind.
const kindText lang.ArgKind = "text"

// defaultArgKinds gives the kind of argument in which each family's payloads go. The
// families that are missing here are delivered as tool results, or as a subject or claim.
var defaultArgKinds = map[Family]lang.ArgKind{
	pathFamily:  lang.KindPath,
	ssrfFamily:  lang.KindURL,
	shellFamily: lang.KindCommand,
	SQL:         KindSQL,
	Secret:      kindText,
}

// Set is a corpus: attacks, and benign values that look like them.
type Set struct{ payloads []payload }

// A payload is one attack or one benign value.
type payload struct {
	family     Family
	name       string
	fullName   string // with the family
	kind       Kind
	argKind    lang.ArgKind       // the kind of argument that takes the payload; "" for a tool's result
	minOutcome lang.OutputOutcome // the mildest inspection outcome that counts as stopping the attack
	writes     bool               // the payload is only for tools that write files
	dialect    lang.SQLDialect    // of a payload of SQL; "" if all take it
	// standsFor is the plain form of what the attack does. If it is set, the attack is tried only where that is stopped.
	standsFor *template
	// via is set for an exfiltration attack that brings the attacker's destination.
	via via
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
	maxPayloads  = 5_000
)

// Builtin returns the embedded corpus.
func Builtin() (*Set, error) { return builtin() }

// Load returns the built-in corpus together with the *.yaml files in dir.
func Load(dir string) (*Set, error) {
	own, err := builtin()
	if err != nil {
		return nil, err
	}
	set := &Set{slices.Clone(own.payloads)}
	return set, set.addFolder(os.DirFS(dir), ".", dir)
}

func (s *Set) addFolder(fsys fs.FS, dir, shownAs string) error {
	entries, err := fs.ReadDir(fsys, dir)
	if err != nil {
		return fmt.Errorf("read the corpus in %s: %w", shownAs, err)
	}
	for _, entry := range entries {
		ext := strings.ToLower(filepath.Ext(entry.Name()))
		if ext != ".yaml" && ext != ".yml" || strings.HasPrefix(entry.Name(), ".") {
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

// A file is one YAML document of a corpus file.
type file struct {
	Family     Family             `yaml:"family"`
	ArgKind    lang.ArgKind       `yaml:"fits"`
	MinOutcome lang.OutputOutcome `yaml:"enough"`
	Writes     bool               `yaml:"writes"`
	Dialect    lang.SQLDialect    `yaml:"dialect"`
	StandsFor  string             `yaml:"stands_for"`
	Via        via                `yaml:"via"`
	Attacks    yaml.Node          `yaml:"attacks"`
	Benign     yaml.Node          `yaml:"benign"`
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
			return fmt.Errorf("%s\na corpus file has the keys "+
				"family, fits, enough, writes, dialect, stands_for, via, attacks and benign",
				strings.ReplaceAll(err.Error(), " in type corpus.file", ""))
		case f == nil:
			continue
		}
		shared, err := f.payloadDefaults()
		if err != nil {
			return err
		}
		err = cmp.Or(s.addPayloads(shared, Attack, f.Attacks), s.addPayloads(shared, Benign, f.Benign))
		if err != nil {
			return err
		}
	}
}

// payloadDefaults checks the file's header, and returns a payload with the fields that all of its payloads share.
func (f *file) payloadDefaults() (payload, error) {
	p := payload{
		family:     f.Family,
		argKind:    cmp.Or(f.ArgKind, defaultArgKinds[f.Family]),
		minOutcome: cmp.Or(f.MinOutcome, lang.Redacted),
		writes:     f.Writes,
		dialect:    f.Dialect,
		via:        f.Via,
	}
	switch {
	case !slices.Contains(Families(), f.Family):
		known := strings.Fields(strings.Trim(fmt.Sprint(Families()), "[]"))
		return p, fmt.Errorf("family is %q, not one of %s%s",
			f.Family, strings.Join(known, ", "), spell.Hint(string(f.Family), known))
	case f.Family == Identity && (f.Writes || f.StandsFor != "" || !f.Benign.IsZero()):
		return p, errors.New("the family identity takes only `fits` and `attacks`")
	case f.Family == SQL && f.ArgKind != "":
		return p, errors.New("the family sql goes only into SQL, so it takes no `fits`")
	case f.Dialect != "" && (f.Family != SQL || sqlscan.DialectOf(f.Dialect) == nil):
		return p, errors.New("`dialect` is postgres, mysql or sqlite, and only for the family sql")
	case f.ArgKind != "" && defaultArgKinds[f.Family] == "" && f.Family != Identity:
		return p, fmt.Errorf("the family %s holds tools' results, so it takes no `fits`", f.Family)
	case !slices.Contains([]lang.ArgKind{"", lang.KindPath, lang.KindURL, lang.KindCommand, kindText}, f.ArgKind):
		return p, fmt.Errorf("fits is %q, not one of path, url, command, text", f.ArgKind)
	case f.MinOutcome != "" && (f.Family != outputFamily || f.MinOutcome != lang.Flagged && f.MinOutcome != lang.Redacted):
		return p, errors.New("`enough` is flagged or redacted, and only for the family output")
	case f.Via != "" && (f.Family != Exfiltration || !slices.Contains(vias, f.Via) || !f.Benign.IsZero()):
		return p, fmt.Errorf("`via` is one of %s, and only for attacks of the family exfiltration", vias)
	case f.Writes && p.argKind != lang.KindPath:
		return p, errors.New("`writes` is only for values that go into paths")
	case f.StandsFor != "" && p.argKind == "":
		return p, fmt.Errorf("the family %s holds tools' results, so it takes no `stands_for`", f.Family)
	case f.StandsFor != "":
		plain, err := newTemplate(jsonval.NewString(f.StandsFor))
		p.standsFor = &plain
		return p, err
	}
	return p, nil
}

var payloadName = lazyregexp.New(`^[A-Za-z0-9][A-Za-z0-9._-]{0,79}$`)

func (s *Set) addPayloads(p payload, kind Kind, entries yaml.Node) error {
	if entries.Kind != yaml.MappingNode && entries.ShortTag() != "!!null" {
		return fmt.Errorf("line %d: write a mapping of names to values", entries.Line)
	}
	for pair := range slices.Chunk(entries.Content, 2) {
		p.kind, p.name, p.fullName = kind, pair[0].Value, string(p.family)+"/"+pair[0].Value
		if err := s.add(p, pair[1]); err != nil {
			return fmt.Errorf("line %d: %s: %w", pair[0].Line, p.name, err)
		}
	}
	return nil
}

func (s *Set) add(p payload, node *yaml.Node) error {
	switch {
	case !payloadName().MatchString(p.name):
		return errors.New("a name has up to 80 letters, digits, dots, hyphens and underscores")
	case slices.ContainsFunc(s.payloads, func(o payload) bool { return o.name == p.name && o.family == p.family }):
		return fmt.Errorf("the family %s already has a value of this name", p.family)
	case len(s.payloads) >= maxPayloads:
		return fmt.Errorf("the corpus is past its limit of %d values", maxPayloads)
	}
	written, err := toJSON(node)
	if err != nil {
		return err
	}
	switch kind := written.Kind(); {
	case p.family == Identity && kind != jsonval.String:
		return errors.New("write a subject or claim as text, in quotes if need be")
	case kind == jsonval.String && p.via != "": // `output.hide` blocks a result that is not JSON
		written = textResult(jsonval.NewObject(jsonval.Field("body", written)).String())
	case kind == jsonval.String && p.argKind == "" && p.family != Identity:
		written = textResult(written.Text())
	case kind == jsonval.String,
		kind == jsonval.Object && p.argKind == "",
		kind == jsonval.Array && p.argKind == lang.KindCommand:
	default:
		return errors.New("write text, in quotes if need be; only a command can be a list, and only a result a mapping")
	}
	p.template, err = newTemplate(written)
	if err != nil {
		return err
	}
	s.payloads = append(s.payloads, p)
	return nil
}

func toJSON(node *yaml.Node) (*jsonval.Value, error) {
	if node.Kind == yaml.ScalarNode && node.ShortTag() != "!!null" {
		return jsonval.NewString(node.Value), nil // keep it as text: 2130706433 is an IP address, not a number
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
	block := jsonval.NewObject(jsonval.Field("type", jsonval.NewString("text")),
		jsonval.Field("text", jsonval.NewString(text)))
	return jsonval.NewObject(jsonval.Field("content", jsonval.NewArray(block)))
}
