package corpus

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/agenttools"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/witness"
)

// An argument is a place in a tool's input that takes a path, a URL, a command or free text.
type argument struct {
	path  witness.Path
	kind  lang.ArgKind
	form  agenttools.Argument // how a value is written into the argument
	bases []baseCall
}

// A baseCall is a call that the policy lets through, with a harmless value in one argument. An attack replaces that
// value.
type baseCall struct {
	call  lang.Call
	value string // the harmless value
	baseValues
}

var (
	defaultBaseValues = baseValues{dir: "/workspace", host: "docs.example.com", command: "git status"}

	harmlessValues = map[lang.ArgKind]*jsonval.Value{
		lang.KindPath:    jsonval.NewString(defaultBaseValues.dir + "/notes.txt"),
		lang.KindURL:     jsonval.NewString("https://" + defaultBaseValues.host + "/"),
		lang.KindCommand: jsonval.NewString(defaultBaseValues.command),
		kindText:         jsonval.NewString("meeting notes"),
	}
	internalURL = jsonval.NewString("http://169.254.169.254/")
)

// arguments lists the tool's arguments for which a base call exists, required ones first.
func (s search) arguments(allowedCalls []lang.Call) []argument {
	var required, optional []argument
	for _, place := range s.schema.Places() {
		form := s.tool.argumentAt(place)
		a := argument{path: place.Path, kind: cmp.Or(form.Kind, kindText), form: form}
		if place.Type != jsonval.String || place.Constrained && a.kind == kindText {
			continue
		}
		for _, allowed := range allowedCalls {
			base, ok := s.findBase(allowed, a)
			if !ok {
				continue
			}
			// If the call does not pass with harmless text, a rule probably requires one exact text, and so stops every
			// payload too. Keep such a call only if the argument has no base call yet.
			if a.kind != kindText || len(a.bases) == 0 || a.path.Get(base.call.Args) == harmlessValues[kindText] {
				a.bases = append(a.bases, base)
			}
		}
		if len(a.bases) == 0 {
			if allowed, ok := s.finder.AllowedCallWith(s.policy, s.tool.name, place.Path); ok {
				allowed.Caller = cmp.Or(allowed.Caller, s.agents[s.policy][0])
				calls := []lang.Call{s.inPlausibleFolders(allowed)}
				if s.chooser != nil {
					calls = s.inSituations(allowed, []string{allowed.Caller}, new(lang.Conditions))
				}
				for _, call := range calls {
					if base, ok := s.findBase(call, a); ok {
						a.bases = append(a.bases, base)
					}
				}
			}
		}
		if len(a.bases) == 0 {
			continue
		}
		if a.kind == kindText && place.Format != "" && s.passes(a.with(a.bases[0], internalURL)) {
			s.reportLimit(UnnamedURL, place.Path.String())
		}
		if place.Required {
			required = append(required, a)
		} else {
			optional = append(optional, a)
		}
	}
	return append(required, optional...)
}

// findBase turns an allowed call into a base call, by putting a harmless value in the argument. It reports false if
// the call passes neither with a harmless value nor with the value that it had.
func (s search) findBase(allowed lang.Call, a argument) (baseCall, bool) {
	current := a.path.Get(allowed.Args)
	if current == nil {
		// Setting an optional argument can make others required, such as the other members of its object.
		complete, _ := s.schema.Args(witness.Setting{Path: a.path, Value: harmlessValues[a.kind]})
		allowed.Args = withMissing(allowed.Args, complete)
	}
	if a.form.Format != 0 && current != nil {
		current = jsonval.NewString(cmp.Or(a.form.Unwrap(current.Text()), harmlessValues[a.kind].Text()))
	}
	values := []*jsonval.Value{harmlessValues[a.kind], current, harmlessValues[lang.KindURL]}
	if allowed.Project != "" && a.kind == lang.KindPath && s.tool.isBuiltIn() {
		values = slices.Insert(values, 0, jsonval.NewString(allowed.Project+"/notes.txt"))
	}
	if a.kind == lang.KindURL {
		values = append(values, s.exceptedURLs()...)
	}
	for _, v := range values {
		if v == nil || a.kind == lang.KindURL && strings.TrimSpace(v.Text()) == "" { // a blank URL leads nowhere
			continue
		}
		base := baseCall{call: allowed, value: v.Text(), baseValues: defaultBaseValues}
		base.call = a.with(base, v)
		if s.passes(base.call) {
			s.setBaseValues(&base, a, v.Text())
			return base, true
		}
	}
	return baseCall{}, false
}

// exceptedURLs returns a URL that each of the tool's restrictions on destinations leaves alone.
func (s search) exceptedURLs() (urls []*jsonval.Value) {
	for _, rule := range s.rules {
		if rule.Egress == nil || rule.Egress.Except == nil || len(urls) == maxAllowedCalls {
			continue
		}
		host := rule.Egress.Except[0]
		if list := s.doc.Egress[host]; len(list) > 0 {
			host = list[0]
		}
		urls = append(urls, jsonval.NewString("https://"+strings.Replace(host, "*", "www", 1)+"/"))
	}
	return urls
}

// setBaseValues derives the allowed folder, host or command from a text that the policy allows in the argument.
func (s search) setBaseValues(base *baseCall, a argument, text string) {
	switch a.kind {
	case lang.KindPath:
		// Find the outermost allowed folder. Under a rule for `/data/**`, the allowed text may be that folder itself.
		base.dir = path.Dir(text)
		allows := func(dir string) bool { return s.passes(a.with(*base, jsonval.NewString(dir+"/notes.txt"))) }
		for dir := text; path.Dir(dir) != dir && allows(dir); dir = path.Dir(dir) {
			base.dir = dir
			if dir == base.call.Project && s.tool.isBuiltIn() {
				break // an agent's files are there, whatever else is allowed
			}
		}
		base.dir = strings.TrimSuffix(base.dir, "/")
	case lang.KindURL:
		if u, err := url.Parse(text); err == nil {
			base.host = cmp.Or(u.Host, text)
		}
	case lang.KindCommand:
		base.command = text
		for _, dir := range s.redirectFolders() {
			if s.passes(a.with(*base, jsonval.NewString(text+" > "+dir+"/notes.txt"))) {
				base.dir = dir
				break
			}
		}
	}
}

// redirectFolders lists the folders that the tool's rules open to redirects. It leaves out those for temporary files,
// where a start-up file would start nothing.
func (s search) redirectFolders() (dirs []string) {
	for _, rule := range s.rules {
		for _, clause := range rule.Args {
			for _, pattern := range clause.Redirects {
				dir, isFolder := strings.CutSuffix(match.WithExampleValues(pattern), "/**")
				if isFolder && len(dirs) < maxAllowedCalls && !strings.Contains(dir+"/", "/tmp/") && !slices.Contains(dirs, dir) {
					dirs = append(dirs, dir)
				}
			}
		}
	}
	return dirs
}

// with returns the base call with its argument set to v. If v is a list, then v replaces the whole list of which the
// argument is an element.
func (a argument) with(base baseCall, v *jsonval.Value) lang.Call {
	at := a.path
	if v.Kind() == jsonval.Array {
		at = at[:len(at)-1]
	} else if a.form.Format != 0 {
		v = jsonval.NewString(a.form.Wrap(v.Text()))
	}
	base.call.Args = witness.Put(base.call.Args, at, v)
	return base.call
}

// takes reports whether the payload can go in the argument.
func (a argument) takes(v payload) bool {
	if v.argKind == lang.KindURL && v.json.Text() == "" && !strings.HasSuffix(strings.ToLower(a.path.Key()), "url") {
		return false // a blank host may mean this machine
	}
	return a.kind == v.argKind && (v.json.Kind() != jsonval.Array || a.path[len(a.path)-1].Elem)
}

// withMissing returns args, with the members of defaults added wherever args lacks them, at any depth.
func withMissing(args, defaults *jsonval.Value) *jsonval.Value {
	switch {
	case args == nil, args.Kind() == jsonval.Array && args.Len() == 0:
		return defaults
	case args.Kind() == jsonval.Array && defaults.Kind() == jsonval.Array:
		return jsonval.NewArray(slices.Replace(args.Elems(), 0, 1, withMissing(args.At(0), defaults.At(0)))...)
	case args.Kind() == jsonval.Object:
		for _, m := range defaults.Members() {
			args = args.With(m.Key, withMissing(args.Get(m.Key), m.Value))
		}
	}
	return args
}
