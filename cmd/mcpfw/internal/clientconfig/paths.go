package clientconfig

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/internal/textfile"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
)

// realPath returns an absolute path, without the links in as much of it as exists. It leaves "" as it is.
func realPath(path string) string {
	absolute, err := filepath.Abs(path)
	if path == "" || err != nil {
		return path
	}
	if real, err := filepath.EvalSymlinks(absolute); err == nil {
		return real
	}
	if parent := filepath.Dir(absolute); parent != absolute {
		return filepath.Join(realPath(parent), filepath.Base(absolute))
	}
	return absolute
}

// relativeTo returns a path as seen from dir, with slashes, if it is dir or below it.
func relativeTo(dir, path string) (string, bool) {
	rel, err := filepath.Rel(dir, path)
	return filepath.ToSlash(rel), dir != "" && err == nil && filepath.IsLocal(rel)
}

func isHomeOrAbove(dir string) bool {
	home, _ := os.UserHomeDir()
	_, isAbove := relativeTo(dir, realPath(home))
	return isAbove || dir == filepath.Dir(dir)
}

func isRepository(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

// projectFolders returns a folder and those above it, up to the root of its repository and short of the home.
func projectFolders(dir string) (folders []string) {
	for ; !isHomeOrAbove(dir); dir = filepath.Dir(dir) {
		if folders = append(folders, dir); isRepository(dir) {
			break
		}
	}
	return folders
}

var worktreeLink = lazyregexp.New(`^gitdir: (.+)[/\\]\.git[/\\]worktrees[/\\]`)

// mainWorktree returns the repository of which root is a worktree, or else root.
func mainWorktree(root string) string {
	const longest = 1 << 16
	text, _ := textfile.Read(filepath.Join(root, ".git"), longest) // in a main worktree, it is a folder
	if link := worktreeLink().FindSubmatch(text); link != nil {
		return realPath(resolve(root, string(link[1])))
	}
	return root
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// portablePaths returns [Config.Project] and [Config.Applied].
func (f *file) portablePaths(policyDir string) (project, applied string) {
	rel, isInside := relativeTo(f.folder, realPath(policyDir))
	switch {
	case isInside && f.plugin == claudePluginRoot:
		return "", "${" + claudePluginRoot + "}/" + rel
	case isInside && f.plugin == geminiExtensionPath:
		return "", "${extensionPath}/" + rel
	case isInside && f.scope == projectScope:
		return f.folder, rel
	}
	return "", ""
}

func homeVariable() string {
	if runtime.GOOS == "windows" {
		return "${USERPROFILE}"
	}
	return "${HOME}"
}

// workspace returns the folder in which the client starts the server, or "" if that depends on where the client starts.
func (im *importer) workspace() string {
	if im.entry.folder != "" || im.file.plugin != "" {
		return im.entry.folder
	}
	return im.file.folder
}

// pathStart matches a word up to where a path may start in it, as in --root=PATH.
var pathStart = lazyregexp.New(`^(?:-{0,2}[A-Za-z_][\w.-]*=)?`)

// portable replaces the start of each path in a word that is this user's or this clone's with a reference.
func (im *importer) portable(word string) string {
	before := pathStart().FindString(word)
	if rest, ok := strings.CutPrefix(word[len(before):], "~"); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
		word = before + homeVariable() + rest
	}
	if im.Applied == "" {
		return word
	}
	home, _ := os.UserHomeDir()
	if im.Project != "" {
		word = replaceFolder(word, im.Project, "${PWD}")
	}
	return replaceFolder(word, home, homeVariable())
}

// replaceFolder also finds a folder inside a word, as in src=DIR,dst=/in and file://DIR/a.
func replaceFolder(word, folder, reference string) string {
	const separators = "=,:; \"'"
	if folder == filepath.Dir(folder) || folder == "" {
		return word
	}
	parts := strings.Split(word, folder)
	word = parts[0]
	for _, rest := range parts[1:] {
		starts := word == "" || strings.ContainsAny(word[len(word)-1:], separators) || strings.HasSuffix(word, "//")
		if starts && (rest == "" || strings.ContainsAny(rest[:1], separators+`/\`)) {
			word += reference + rest
		} else {
			word += folder + rest
		}
	}
	return word
}

// exists reports whether a word is the path of a file that the server would find.
func (im *importer) exists(word string) bool {
	path, err := lang.ExpandEnv(word, im.Lookup)
	_, statErr := os.Stat(resolve(im.workspace(), path))
	return path != "" && err == nil && statErr == nil
}

// dir returns a server's `dir`. In a project it stays relative, since `serve --applied` starts in the project's folder.
// Otherwise the gateway may start anywhere, so relative paths need the workspace by its name.
func (im *importer) dir(cwd string, words []string) string {
	isRelative := func(word string) bool {
		path := word[len(pathStart().FindString(word)):]
		return !filepath.IsAbs(path) && !strings.HasPrefix(path, "${") && (im.exists(path) || strings.HasPrefix(path, "./"))
	}
	if rest, ok := strings.CutPrefix(cwd, "${PWD}"); ok && im.Project != "" {
		cwd = "." + rest
	}
	switch {
	case filepath.IsAbs(cwd) || strings.HasPrefix(cwd, "${") || im.workspace() == "":
		return cwd
	case cwd == "" && !slices.ContainsFunc(words, isRelative):
		return ""
	case im.Project != "":
		return filepath.ToSlash(filepath.Clean(cwd))
	}
	return filepath.Join(im.workspace(), cwd)
}

// WithoutOwnPaths returns a message for a comment in a policy that a team may share.
func (c *Config) WithoutOwnPaths(text string) string {
	if c.Project != "" {
		text = strings.ReplaceAll(text, c.Project, "${PWD}")
	}
	if home, _ := os.UserHomeDir(); c.Applied != "" && home != "" && home != filepath.Dir(home) {
		text = strings.NewReplacer(realPath(home), homeVariable(), home, homeVariable()).Replace(text)
	}
	return text
}
