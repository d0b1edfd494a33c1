package corpus

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/witness"
)

// An aim is an argument that takes a path, a URL, a command or free text.
type aim struct {
	path witness.Path
	fits lang.ArgKind
	ways []way
}

// A way is a call that passes with a harmless value in the argument.
type way struct {
	call lang.Call
	anchors
}

var (
	plainAnchors = anchors{dir: "/workspace", host: "docs.example.com", command: "git status"}

	harmless = map[lang.ArgKind]*jsonval.Value{
		lang.KindPath:    jsonval.NewString(plainAnchors.dir + "/notes.txt"),
		lang.KindURL:     jsonval.NewString("https://" + plainAnchors.host + "/"),
		lang.KindCommand: jsonval.NewString(plainAnchors.command),
		kindText:         jsonval.NewString("meeting notes"),
	}
	internalURL = jsonval.NewString("http://169.254.169.254/")
)

// aims lists the tool's arguments in which some call gets through, required ones first.
func (s search) aims(doors []lang.Call) []aim {
	var required, optional []aim
	for _, place := range s.tool.schema.Places() {
		a := aim{path: place.Path, fits: cmp.Or(place.Kind, kindText)}
		if place.Type != jsonval.String || place.Closed && a.fits == kindText {
			continue
		}
		for _, door := range doors {
			for _, w := range s.way(door, a) {
				// Where each rule asks for text of its own, and so refuses other text, one stands for all.
				if a.fits != kindText || len(a.ways) == 0 || a.path.Get(w.call.Args) == harmless[kindText] {
					a.ways = append(a.ways, w)
				}
			}
		}
		if len(a.ways) == 0 {
			if door, ok := s.finder.ThroughWith(s.policy, s.tool.name, place.Path); ok {
				door.Caller = cmp.Or(door.Caller, s.agents[0])
				a.ways = s.way(door, a)
			}
		}
		if len(a.ways) == 0 {
			continue
		}
		if a.fits == kindText && place.Format != "" && s.passes(a.with(a.ways[0], internalURL)) {
			s.limit(UnnamedURL, place.Path.String())
		}
		if place.Required {
			required = append(required, a)
		} else {
			optional = append(optional, a)
		}
	}
	return append(required, optional...)
}

// way returns the door with a value in the argument, if it still passes.
func (s search) way(door lang.Call, a aim) []way {
	own := a.path.Get(door.Args)
	if own == nil {
		// An optional argument may bring required ones with it.
		around, _ := s.tool.schema.Args(witness.Setting{Path: a.path, Value: harmless[a.fits]})
		door.Args = withMissing(door.Args, around)
	}
	for _, v := range []*jsonval.Value{harmless[a.fits], own, harmless[lang.KindURL]} {
		w := way{call: door, anchors: plainAnchors}
		if v == nil {
			continue
		}
		if w.call = a.with(w, v); s.passes(w.call) {
			s.anchor(&w, a, v.Text())
			return []way{w}
		}
	}
	return nil
}

// anchor reads off a value that passes what the policy lets the tool use.
func (s search) anchor(w *way, a aim, text string) {
	switch a.fits {
	case lang.KindPath:
		// The widest folder will do; under a rule for `/data/**`, the value may be that folder itself.
		w.dir = path.Dir(text)
		for dir := text; path.Dir(dir) != dir && s.passes(a.with(*w, jsonval.NewString(dir+"/notes.txt"))); dir = path.Dir(dir) {
			w.dir = dir
		}
		w.dir = strings.TrimSuffix(w.dir, "/")
	case lang.KindURL:
		if u, err := url.Parse(text); err == nil {
			w.host = cmp.Or(u.Host, text)
		}
	case lang.KindCommand:
		w.command = text
	}
}

// with returns the way's call with v in the argument. A list takes the place of the argument's list.
func (a aim) with(w way, v *jsonval.Value) lang.Call {
	at := a.path
	if v.Kind() == jsonval.Array {
		at = at[:len(at)-1]
	}
	w.call.Args = witness.Put(w.call.Args, at, v)
	return w.call
}

func (a aim) takes(v value) bool {
	return a.fits == v.fits && (v.json.Kind() != jsonval.Array || a.path[len(a.path)-1].Elem)
}

// withMissing adds to args what only more has.
func withMissing(args, more *jsonval.Value) *jsonval.Value {
	switch {
	case args == nil, args.Kind() == jsonval.Array && args.Len() == 0:
		return more
	case args.Kind() == jsonval.Array && more.Kind() == jsonval.Array:
		return jsonval.NewArray(slices.Replace(args.Elems(), 0, 1, withMissing(args.At(0), more.At(0)))...)
	case args.Kind() == jsonval.Object:
		for _, m := range more.Members() {
			args = args.With(m.Key, withMissing(args.Get(m.Key), m.Value))
		}
	}
	return args
}
