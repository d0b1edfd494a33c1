package clientconfig

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/internal/textfile"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
)

// syntax says how a client's file refers to the environment.
type syntax int

const (
	bracedReferences   syntax = iota // ${NAME}, ${NAME:-default}, ${env:NAME}, ${input:id}, ${workspaceFolder} and the like
	shellReferences                  // those, and $NAME
	opencodeReferences               // {env:NAME} and {file:PATH}
	noReferences
)

var (
	bracedReference   = lazyregexp.New(`\$\{[^{}]+\}`)
	shellReference    = lazyregexp.New(`\$\{[^{}]+\}|\$[A-Za-z_]\w*`)
	windowsReference  = lazyregexp.New(`\$\{[^{}]+\}|\$[A-Za-z_]\w*|%[A-Za-z_]\w+%`)
	opencodeReference = lazyregexp.New(`\{(env|file):[^{}]+\}`)
	noReference       = lazyregexp.New(`[^\s\S]`)
	isVariable        = lazyregexp.New(`^[A-Za-z_]\w*$`)
)

func (s syntax) pattern() *regexp.Regexp {
	if s == shellReferences && runtime.GOOS == "windows" {
		return windowsReference()
	}
	return [...]func() *regexp.Regexp{bracedReference, shellReference, opencodeReference, noReference}[s]()
}

// A reference is a client's reference, taken apart.
type reference struct {
	written     string // all of it
	kind, name  string // as in ${kind:name}; the kind may be ""
	fallback    string
	hasFallback bool
}

func parseReference(written string) reference {
	r := reference{written: written}
	r.name, r.fallback, r.hasFallback = strings.Cut(strings.TrimSuffix(strings.TrimLeft(written, "$%{"), "}"), ":-")
	if written[0] == '%' {
		r.name = strings.TrimSuffix(r.name, "%")
	}
	if kind, name, ok := strings.Cut(r.name, ":"); ok {
		r.kind, r.name = kind, name
	}
	return r
}

func (r reference) isEnv() bool {
	return (r.kind == "" || r.kind == "env") && isVariable().MatchString(r.name)
}

// variable returns the name that stands for the reference in the policy.
func (r reference) variable() string {
	switch {
	case r.isEnv():
		return r.name
	case r.kind == "file":
		return variableName("file_" + filepath.Base(r.name))
	}
	return variableName(strings.TrimPrefix(r.name, "user_config."))
}

// translate rewrites a client's references in the gateway's syntax.
func (im *importer) translate(text string) string {
	pattern := im.client.syntax.pattern()
	var b strings.Builder
	refs := append(pattern.FindAllString(text, -1), "")
	for i, literal := range pattern.Split(text, -1) {
		b.WriteString(im.plainText(literal))
		if refs[i] != "" {
			b.WriteString(im.translateReference(parseReference(refs[i])))
		}
	}
	return im.portable(b.String())
}

func (im *importer) translateReference(r reference) string {
	if folder, ok := im.folderReference(r); ok {
		return folder
	}
	// Programs such as mcp-remote expand a variable of their own `env` in their arguments.
	isOwn := func(p pair) bool { return p.name == r.name && !strings.Contains(p.value, r.name) }
	if r.kind == "" && !r.hasFallback && im.inArguments && slices.ContainsFunc(im.entry.env, isOwn) {
		return im.plainText(r.written)
	}
	v := Variable{Name: r.variable(), FromClient: true}
	if !r.isEnv() {
		v.Name = im.nameFor(r)
		im.entry.notef("the new entry has %s, and gives what the client makes of it to the policy as %s",
			strings.Replace(r.written, ":-"+r.fallback, "", 1), v.Name)
	}
	if r.kind == "file" {
		v.Value = im.readReferencedFile(r.name)
	}
	if !r.isEnv() || im.client.syntax != opencodeReferences && r.kind == "env" || im.client.passesEnv == envWithoutSecrets {
		im.passed[v.Name] = r.written
	}
	if !r.hasFallback {
		return im.refer(v)
	}
	if r.isEnv() && im.passed[v.Name] != "" { // the policy has the default, which may be a secret
		im.passed[v.Name] = strings.Replace(r.written, ":-"+r.fallback, ":-", 1)
	}
	ref := im.withDefault(v.Name, r.fallback)
	if secretName().MatchString(r.name) || looksSecret(r.fallback) || urlPassword().MatchString(r.fallback) ||
		secretName().MatchString(r.fallback) && strings.Contains(r.fallback, "=") {
		im.hideDefault(ref)
	}
	return ref
}

// folderReference translates a reference to a folder that the client knows.
func (im *importer) folderReference(r reference) (string, bool) {
	if r.kind != "" && r.kind != "env" {
		return "", false
	}
	switch r.name {
	case "workspaceFolder", "workspaceRoot", "workspacePath", "CLAUDE_PROJECT_DIR":
		if im.Project != "" {
			return "${PWD}", true
		}
		if im.workspace() != "" {
			return im.workspace(), true
		}
		if r.name == "CLAUDE_PROJECT_DIR" { // Claude Code sets it for each server
			return im.withDefault(r.name, "."), true
		}
		im.passed["WORKSPACE_FOLDER"] = r.written
		return im.withDefault("WORKSPACE_FOLDER", "."), true
	case "workspaceFolderBasename":
		im.passed["WORKSPACE_NAME"] = r.written
		return im.withDefault("WORKSPACE_NAME", filepath.Base(cmp.Or(im.workspace(), realPath(".")))), true
	case claudePluginRoot: // Claude Code sets it for a plugin's servers, and would not expand it in `env`
		return im.refer(Variable{Name: r.name, Value: im.file.folder}), true
	case "extensionPath":
		im.passed[geminiExtensionPath] = r.written
		return im.refer(Variable{Name: geminiExtensionPath, Value: im.file.folder}), true
	case "pathSeparator", "/":
		return "/", true // Windows takes it too
	case "userHome", "HOME":
		return homeVariable(), true
	case "PWD":
		return "${PWD}", true
	}
	return "", false
}

func (im *importer) readReferencedFile(path string) string {
	const longest = 1 << 20
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, _ := os.UserHomeDir()
		path = filepath.Join(home, rest)
	}
	text, err := textfile.Read(resolve(filepath.Dir(im.file.path), path), longest)
	if err != nil {
		im.entry.notef("%v", err)
	}
	return strings.TrimSpace(string(text))
}
