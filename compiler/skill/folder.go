package skill

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/mcpfw/mcpfw/internal/textfile"
)

// The limits on a folder.
const (
	maxEntries = 10_000
	maxBytes   = 64 << 20
	maxCode    = 16 << 20 // bytes of Markdown and scripts, which cost the most to scan
)

// folder contains a skill's files. They are read once, so that the scan and the hash see the same bytes.
type folder struct {
	files    map[string]*file
	names    []string // sorted
	manifest string
	hash     string
}

type file struct {
	name string
	data []byte
	link string // the target, if the file is a symbolic link
}

// isUnscanned reports whether a file is left out of the scan and the hash, because it differs between checkouts.
func isUnscanned(name string) bool {
	return name == ".git" || strings.HasPrefix(name, ".git/") || path.Base(name) == ".DS_Store"
}

func readFolder(fsys fs.FS) (*folder, error) {
	f, entries, size := &folder{files: map[string]*file{}}, 0, 0
	err := fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		entries++
		switch {
		case err != nil:
			return err
		case entries > maxEntries:
			return fmt.Errorf("the folder has more than %d files and folders", maxEntries)
		case entry.IsDir() && name == ".git":
			return fs.SkipDir
		case entry.IsDir() || isUnscanned(name):
			return nil
		}
		read, err := readFile(fsys, name, entry.Type(), maxBytes-size)
		if err == nil {
			f.files[read.name] = read
			f.names = append(f.names, read.name)
			size += len(read.data)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(f.names)
	if len(f.files) != len(f.names) {
		return nil, errors.New("two files have names that differ only in how their letters are encoded")
	}
	code := 0
	for _, file := range f.files {
		if language := languageOf(file); language == markdown || language == shellScript || language == program {
			code += len(file.data)
		}
	}
	if code > maxCode {
		return nil, fmt.Errorf("the folder holds more than %d MiB of Markdown and code", maxCode>>20)
	}
	f.hash = f.digest()
	return f, f.findManifest()
}

func readFile(fsys fs.FS, name string, kind fs.FileMode, limit int) (*file, error) {
	// Normalise the name, because macOS may store an accented letter as two characters.
	read := &file{name: norm.NFC.String(strings.ToValidUTF8(name, "\ufffd"))}
	switch {
	case kind&fs.ModeSymlink != 0:
		target, err := fs.ReadLink(fsys, name)
		read.link = strings.ReplaceAll(target, `\`, "/")
		return read, err
	case !kind.IsRegular():
		return nil, fmt.Errorf("%s is a pipe, a socket or a device: remove it", name)
	}
	r, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	read.data, err = io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(read.data) > limit {
		return nil, fmt.Errorf("the folder holds more than %d MiB", maxBytes>>20)
	}
	return read, err
}

// text decodes the file to UTF-8, and converts its line ends to \n.
func (f *file) text() string {
	data, _ := io.ReadAll(textfile.NewReader(bytes.NewReader(f.data))) // cannot fail: bad bytes become U+FFFD
	lineEnd := "\r\n"
	if f.isMarkdown() && !bytes.Contains(data, []byte("\n")) {
		lineEnd = "\r"
	}
	return strings.ToValidUTF8(strings.ReplaceAll(string(data), lineEnd, "\n"), "\ufffd")
}

// decodings returns each text that the file may be read as. A file with a UTF-16 byte order mark has two: the decoded
// text, and the raw bytes, which a shell would run.
func (f *file) decodings() []string {
	if bytes.HasPrefix(f.data, []byte("\xff\xfe")) || bytes.HasPrefix(f.data, []byte("\xfe\xff")) {
		return []string{f.text(), strings.ToValidUTF8(strings.ReplaceAll(string(f.data), "\x00", "\ufffd"), "\ufffd")}
	}
	return []string{f.text()}
}

func (f *file) isMarkdown() bool { return languages[strings.ToLower(path.Ext(f.name))] == markdown }

// digest hashes every file's name and content. A Markdown file has the same hash whatever its line ends and byte order
// mark. Other files are hashed byte for byte.
func (f *folder) digest() string {
	h := sha256.New()
	fmt.Fprintln(h, "mcpfw skill 1")
	for _, name := range f.names {
		file := f.files[name]
		kind, data := "file", file.data
		if file.link != "" {
			kind, data = "link", []byte(file.link)
		} else if file.isMarkdown() {
			data = []byte(file.text())
		}
		fmt.Fprintf(h, "%s %x %d %s\n", kind, sha256.Sum256(data), len(name), name)
	}
	return fmt.Sprintf("sha256:%x", h.Sum(nil))
}

func (f *folder) findManifest() error {
	f.manifest = "SKILL.md"
	if i := slices.IndexFunc(f.names, isManifest); f.files[f.manifest] == nil && i >= 0 {
		f.manifest = f.names[i]
	}
	if f.files[f.manifest] == nil {
		if i := slices.IndexFunc(f.names, func(name string) bool { return isManifest(path.Base(name)) }); i >= 0 {
			return fmt.Errorf("the folder has no SKILL.md of its own: name one skill's folder, such as %s within it",
				path.Dir(f.names[i]))
		}
		return errors.New("the folder has no SKILL.md")
	}
	target, ok := f.resolve(f.manifest)
	if !ok || f.files[target] == nil {
		return errors.New("SKILL.md is a link to something that is not a file in the folder: put the file itself there")
	}
	f.manifest = target
	return nil
}

func isManifest(name string) bool { return strings.EqualFold(name, "SKILL.md") }

// resolve follows symbolic links in memory, one segment at a time as the system does. It reports whether the result
// stays within the hashed files.
func (f *folder) resolve(name string) (string, bool) {
	const maxLinks = 40
	at, rest := ".", strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		at, rest = path.Join(at, rest[0]), rest[1:]
		if !fs.ValidPath(at) || isUnscanned(at) {
			return "", false
		}
		if file := f.files[at]; file != nil && file.link != "" {
			links++
			if links > maxLinks || path.IsAbs(file.link) || strings.Contains(file.link, ":") {
				return "", false
			}
			at, rest = path.Dir(at), append(strings.Split(file.link, "/"), rest...)
		}
	}
	return at, true
}
