package clientconfig

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/shell"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/envfile"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
)

// An importer turns a file's entries into servers of a policy.
type importer struct {
	*Config
	file      *file
	referred  map[string][]string // the variables that the file itself refers to, with the default at each use
	supplied  map[string]string   // the references that stand behind the variables that the client supplies
	inherited []string            // the globs of all servers' inherit_env
	standIns  []standIn

	// These are of the server that is being imported.
	entry       *entry
	server      string
	passed      map[string]string
	inArguments bool
}

func (im *importer) notef(format string, args ...any) {
	im.Notes = append(im.Notes, fmt.Sprintf(format, args...))
}

func (im *importer) addAll(entries []*entry) {
	im.referred, im.supplied = map[string][]string{}, map[string]string{}
	for _, e := range entries {
		im.entry = e
		e.command = im.splitCommandLine(e.command)
		if len(e.command) > 1 && strings.TrimSuffix(filepath.Base(e.command[0]), ".exe") == "mcpfw" && e.command[1] == "serve" {
			e.leftOut = "it is a gateway already"
		}
		e.inherit = im.client.inheritEnv(e)
		im.inherited = append(im.inherited, e.inherit...)
		e.value.MapStrings(func(_, text string) string {
			for _, written := range im.client.syntax.pattern().FindAllString(text, -1) {
				if r := parseReference(written); r.isEnv() {
					im.referred[r.name] = append(im.referred[r.name], r.fallback)
				}
			}
			return text
		})
		for _, h := range e.envHeaders {
			name := strings.Trim(lang.EnvReference().FindString(h.value), "${}")
			im.referred[name] = append(im.referred[name], "")
		}
	}
	for _, e := range entries {
		if e.leftOut != "" {
			im.notef("%q was left out: %s", e.name, e.leftOut)
		} else if im.file.err == nil {
			im.add(e)
		}
	}
	im.noteWithheldVariables()
}

func (im *importer) add(e *entry) {
	s := Server{
		Name: im.uniqueName(e.name), Reason: cmp.Or(e.off, e.unsafe), SwitchedOff: e.off != "",
		clientName: e.name, section: e.section, kept: e.kept, switches: e.switches, passed: map[string]string{},
	}
	im.entry, im.server, im.passed = e, s.Name, s.passed
	// The client still applies a shorter one. In the policy it would also cut short the server's first start.
	if e.timeout >= time.Minute {
		s.Timeout = lang.Duration(e.timeout)
	}
	if e.url != "" {
		im.setAddress(&s)
	} else {
		im.setCommand(&s)
	}
	s.Pinned, s.Disabled = true, s.Reason != ""
	im.client.passOwnNeeds(&s)
	for _, note := range e.notes {
		im.notef("%s: %s", s.Name, note)
	}
	im.Servers = append(im.Servers, s)
}

func (im *importer) setAddress(s *Server) {
	e := im.entry
	s.URL, s.Headers = im.restore(im.cleanURL(im.translate(e.url))), im.cleanValues(e.headers, im.cleanHeader)
	for _, h := range e.envHeaders {
		name := strings.Trim(lang.EnvReference().FindString(h.value), "${}")
		if name == "" || !isVariable().MatchString(name) || looksSecret(name) { // people put the token itself there
			e.notef("not carried over: the header %s, whose setting is not the name of a variable", h.name)
			continue
		}
		maps.DeleteFunc(s.Headers, func(other, _ string) bool {
			return http.CanonicalHeaderKey(other) == http.CanonicalHeaderKey(h.name)
		})
		s.Headers[h.name], s.passed[name] = h.value, im.refer(Variable{Name: name, FromClient: true})
	}
	if e.oauth == nil {
		return
	}
	for name := range s.Headers {
		if strings.EqualFold(name, "Authorization") {
			e.notef("not carried over: its OAuth settings, since it has an Authorization header")
			return
		}
	}
	text := func(text string) string { return im.restore(im.translate(text)) }
	s.OAuth = &lang.OAuth{
		Flow: e.oauth.Flow, ClientID: text(e.oauth.ClientID), Resource: e.oauth.Resource,
		ClientSecret: im.restore(im.extractLiterals(s.Name+"_client_secret", im.translate(e.oauth.ClientSecret))),
	}
	for _, scope := range e.oauth.Scopes {
		s.OAuth.Scopes = append(s.OAuth.Scopes, text(scope))
	}
}

// splitCommandLine splits a whole command line, which Cursor accepts as the command. It does not split the path of a
// program, which may have spaces.
func (im *importer) splitCommandLine(words []string) []string {
	if len(words) != 1 || !strings.Contains(words[0], " ") || strings.Contains(words[0], `\`) || im.exists(words[0]) {
		return words
	}
	// The stand-in keeps shell.Fields from expanding ${NAME}.
	fields, err := shell.Fields(strings.ReplaceAll(words[0], "$", literalDollar), func(string) string { return "" })
	if err != nil || len(fields) == 0 {
		return words
	}
	for i := range fields {
		fields[i] = strings.ReplaceAll(fields[i], literalDollar, "$")
	}
	return fields
}

func (im *importer) setCommand(s *Server) {
	e := im.entry
	var words []string
	im.inArguments = true
	for _, word := range e.command {
		words = append(words, im.translate(word))
	}
	im.inArguments = false
	for _, word := range im.cleanArguments(words) {
		s.Command = append(s.Command, im.restore(word))
	}
	s.Env, s.InheritEnv = im.cleanValues(e.env, im.cleanVariable), e.inherit
	s.Dir = im.dir(im.restore(im.translate(e.cwd)), slices.AppendSeq(words, maps.Values(s.Env)))
	if e.envFile == "" {
		return
	}
	path, err := lang.ExpandEnv(im.restore(im.translate(e.envFile)), im.Lookup)
	values, readErr := envfile.Read(resolve(im.workspace(), path))
	if err := cmp.Or(err, readErr); err != nil {
		s.Reason = cmp.Or(s.Reason, err.Error())
		return
	}
	e.notef("the values of its envFile are copied, so later edits of that file do not reach it")
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if _, set := s.Env[name]; !set {
			// The values must stay out of git. Under its own name, one would give way to a shell's, as for DATABASE_URL.
			s.Env[name] = im.extract(s.Name+"_"+name, values[name])
		}
	}
}

func (im *importer) cleanValues(pairs []pair, clean func(name, value string) string) map[string]string {
	values := map[string]string{}
	for _, p := range pairs {
		values[p.name] = im.restore(clean(p.name, im.translate(p.value)))
	}
	return values
}

var notInName = lazyregexp.New(`[^A-Za-z0-9_-]+|__+`)

// uniqueName turns the client's name for a server into a valid name that no other server has.
func (im *importer) uniqueName(written string) string {
	stem := cmp.Or(strings.Trim(notInName().ReplaceAllString(written, "-"), "-_"), "server")
	name := stem
	for n := 2; slices.ContainsFunc(im.Servers, func(s Server) bool { return s.Name == name }); n++ {
		name = stem + "-" + strconv.Itoa(n)
	}
	if name != written {
		im.notef("%q is named %s in the policy: a server's name is its own, and has only letters, digits, - and single _",
			written, name)
	}
	return name
}
