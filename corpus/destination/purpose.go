package destination

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/witness"
)

// A purpose is what a tool's name and arguments say that it does. The same argument, such as `to` or `email`, is a
// destination in one tool and a filter or a record's field in another.
type purpose struct {
	words  []string // of the tool's name
	server []string // of its server's name
	verb   string
	reads  bool
	places []witness.Place
}

func (t Tool) purpose() purpose {
	server, _ := lang.SplitTool(t.Name)
	words := t.words()
	return purpose{words, match.NameWords(server), verbOf(words), t.Reads(), t.Schema.Places()}
}

// verbOf returns the first known verb, since a name may start with its product, as `slack_post_message` does.
func verbOf(words []string) string {
	for _, word := range words {
		for _, verbs := range []wordSet{readVerbs, undoVerbs, sendVerbs, grantVerbs, runVerbs, changeVerbs} {
			if verbs.has(word) {
				return word
			}
		}
	}
	return ""
}

func (p purpose) named(s wordSet) bool { return s.hasAny(p.words) }

func (p purpose) about(s wordSet) bool { return p.named(s) || s.hasAny(p.server) }

// takes reports whether the tool has an argument that is named by one of the words.
func (p purpose) takes(s wordSet) bool {
	return slices.ContainsFunc(p.places, func(place witness.Place) bool { return s.has(nounOf(place.Path.Key())) })
}

func (p purpose) sends() bool { return !p.reads && !undoVerbs.has(p.verb) }

func (p purpose) pays() bool {
	return p.named(money) || p.takes(" amount ") && p.about(money+sendVerbs)
}

func (p purpose) writesToPeople() bool {
	if !p.sends() || p.pays() {
		return false
	}
	medium := mailWords + phoneWords + chatWords
	return p.verb == "reply" || sendVerbs.has(p.verb) && p.about(medium) && !p.named(" event ")
}

// addressesPeople reports whether a person whom the tool is given gets a message, or access to something.
func (p purpose) addressesPeople() bool {
	adds := p.verb == "add" || p.verb == "create" || p.verb == "set"
	return sendVerbs.has(p.verb) || grantVerbs.has(p.verb) || p.verb == "" && p.named(addresses+phoneWords+chatWords) ||
		adds && (p.named(members+phoneWords+" dm message call draft share ") || p.named(users) && p.named(groups))
}

// nounOf returns the word of an argument's name that says what it is.
func nounOf(key string) string {
	words := match.NameWords(key)
	for len(words) > 1 && fillers.has(words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	if len(words) == 0 {
		return ""
	}
	return words[len(words)-1]
}

func isMessage(place witness.Place) bool {
	words := match.NameWords(place.Path.Key())
	return place.Type == jsonval.String && !place.Constrained && len(words) > 0 && messages.has(words[len(words)-1])
}

// namesResource reports whether an argument has the name of a server's resource, which goes to that server alone.
func (p purpose) namesResource(place witness.Place) bool {
	return place.Path.Key() == "uri" && p.named(" resource ")
}

func (p purpose) kindOf(place witness.Place) Kind {
	if place.Type == jsonval.String {
		if kind := cmp.Or(p.networkKind(place), p.programKind(place), p.repositoryKind(place)); kind != "" {
			return kind
		}
	}
	if !p.sends() || slices.Contains([]string{"date", "date-time", "time", "duration"}, place.Format) {
		return ""
	}
	return p.partyKind(place)
}

func (p purpose) networkKind(place witness.Place) Kind {
	words, noun := match.NameWords(place.Path.Key()), nounOf(place.Path.Key())
	connects := p.named(network) || network.hasAny(words) || targets.hasAny(words) || slices.Contains(words, "smtp")
	switch {
	case p.namesResource(place), slices.Contains(words, "filter"), filterVerbs.has(p.verb) && !place.Required:
		return ""
	case slices.Contains([]string{"uri", "url", "iri"}, place.Format):
		return URL
	case noun == "remote" && p.named(gitSending) && slices.Equal(words[:1], []string{"remote"}):
		return Remote
	case noun == "host" || noun == "hostname" || place.Format == "hostname":
		if connects || p.takes(" port ") {
			return Host
		}
	case noun == "endpoint": // it is often a path of one API
		if connects {
			return URL
		}
	case place.Kind == lang.KindURL && !slices.Contains(words, "host"):
		return URL
	case noun == "repo" && p.takes(" chart "):
		return URL
	case len(words) > 0 && words[len(words)-1] == "webhook" && p.sends():
		return URL
	}
	return ""
}

func (p purpose) programKind(place witness.Place) Kind {
	switch noun := nounOf(place.Path.Key()); {
	case p.reads || place.Constrained:
		return ""
	case runVerbs.has(p.verb) && code.has(place.Path.Key()), noun == "script" && p.named(" evaluate javascript browser "):
		return Code
	case place.Kind == lang.KindCommand && !p.takesSubcommand():
		return Command
	}
	return ""
}

// takesSubcommand reports whether the tool's `command` is only a word of one program's line.
func (p purpose) takesSubcommand() bool {
	return slices.ContainsFunc(p.places, func(place witness.Place) bool {
		return strings.Join(match.NameWords(place.Path.Key()), "") == "subcommand"
	})
}

func (p purpose) repositoryKind(place witness.Place) Kind {
	const repositories, owners wordSet = " repo repository ", " owner org organization namespace workspace "
	if !p.sends() || len(place.Path) > 1 || !p.takes(repositories) && !p.named(repositories) {
		return ""
	}
	key := place.Path.Key()
	carriesText := slices.ContainsFunc(p.places, func(other witness.Place) bool {
		text := messages + " title branch label rationale instruction "
		return other.Type == jsonval.String && !other.Enum && text.has(nounOf(other.Path.Key()))
	})
	switch {
	case p.verb == "fork" || p.verb == "transfer": // `owner` says where the repository is now
		if key != "owner" && owners.has(nounOf(key)) {
			return Owner
		}
	case !carriesText:
	case owners.has(key), key == "repo_owner", key == "repoOwner":
		return Owner
	case repositories.has(key) && !p.takes(owners) && p.takes(" body title "): // as OWNER/NAME
		return Owner
	}
	return ""
}

// partyKind returns the kind of an argument that names a person, a channel or an account.
func (p purpose) partyKind(place witness.Place) Kind {
	var words, nouns []string // from the innermost key outwards
	for _, step := range slices.Backward(place.Path) {
		if !step.Elem {
			words, nouns = append(words, match.NameWords(step.Key)...), append(nouns, nounOf(step.Key))
		}
	}
	if origins.hasAny(words) || slices.Contains(words, "reply") { // `reply_to` and `in_reply_to` get nothing
		return ""
	}
	// The `email` or `id` of `attendees` is an attendee, and their `name` is not.
	noun, isAddress := nouns[0], addresses.has(nouns[0]) || place.Format == "email" || place.Format == "idn-email"
	if len(nouns) > 1 && (isAddress || phones.has(noun) || fillers.has(noun) && noun != "name") {
		isParty := func(outer string) bool { return (copies + guests + recipients + payees + " to ").has(outer) }
		if i := slices.IndexFunc(nouns[1:], isParty); i >= 0 {
			noun = nouns[1+i]
		} else if fillers.has(noun) {
			noun = nouns[1]
		}
		isAddress = isAddress || addresses.has(nouns[1])
	}
	isNumber := place.Type == jsonval.Number
	if isNumber && !slices.Contains(words, "id") {
		return ""
	}
	if p.pays() {
		onlyOne := slices.Contains(words, "iban") || slices.Contains(words, "wallet")
		if (payees + recipients + " to destination ").has(noun) ||
			accounts.has(noun) && (onlyOne || (targets+payees).hasAny(words)) {
			return Account
		}
		return ""
	}
	isRecipient := recipients.has(noun) || copies.has(noun) || guests.has(noun) ||
		noun == "with" && slices.ContainsFunc(words, func(w string) bool { return w == "share" || w == "shared" }) ||
		noun == "to" && p.isRecipientTo(words)
	switch addressed := isRecipient || p.addressesPeople() || targets.hasAny(words) && (isAddress || phones.has(noun)); {
	case !addressed:
		return ""
	case isAddress || copies.has(noun):
		return Mail
	case phones.has(noun) || phones.has(nouns[0]), (isRecipient || noun == "number") && p.about(phoneWords):
		return Phone
	case isRecipient && !isNumber && (p.about(mailWords) || p.takes(copies+" subject ")):
		return Mail
	case isRecipient, users.has(noun) && p.isAddressedUser(words):
		return User
	case channels.has(noun) && p.takes(messages+" file block attachment "):
		return Channel
	}
	return ""
}

// isRecipientTo tells the `to` of a message from that of a range, a move or a translation.
func (p purpose) isRecipientTo(words []string) bool {
	if words[0] != "to" {
		return sendVerbs.has(words[0]) || addresses.has(words[0]) // `forward_to`, but not `assigned_to`
	}
	return p.addressesPeople() || p.takes(copies+" subject body ")
}

// isAddressedUser leaves out the name under which a message is posted, and the mailbox from which it is sent.
func (p purpose) isAddressedUser(words []string) bool {
	return targets.hasAny(words) || !sendVerbs.has(p.verb) && !p.named(" message draft ") ||
		!p.takes(channels+recipients+" to ") && p.about(chatWords) && !p.about(mailWords)
}
