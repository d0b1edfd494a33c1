package skill

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/match"
)

// role says how near a piece of code is to being run.
type role uint8

const (
	// example is code in a reference page.
	example role = iota
	// instructed is code that SKILL.md tells the agent to run.
	instructed
	// shipped is a script in the folder.
	shipped
	// automatic is a hook or inline shell, which runs with no one asking.
	automatic
)

// place is where something stands.
type place struct {
	file string
	line int
	role role
	// depth counts the languages that it is quoted within.
	depth int
}

func (p place) down(lines int) place {
	p.line += lines
	return p
}

func (p place) asExample() place {
	p.role = example
	return p
}

type scanner struct {
	*folder
	network  *match.Hosts
	tools    []match.ToolGlob
	manifest manifest

	findings     []lang.SkillFinding
	capabilities []Evidence
	reported     map[lang.SkillFinding]bool // without their lines
	counts       map[string]int
	scanned      map[scan]bool
	queue        []scan
}

// scan is a file to be read as a language.
type scan struct {
	name     string
	language language
}

func newScanner(f *folder, network *match.Hosts, tools []string) *scanner {
	s := &scanner{folder: f, network: network, reported: map[lang.SkillFinding]bool{}, counts: map[string]int{}, scanned: map[scan]bool{}}
	for _, glob := range tools {
		s.tools = append(s.tools, match.NewToolGlob(glob))
	}
	return s
}

// maxFindings bounds those of one id, as they go into the bundle.
const maxFindings = 100

func (s *scanner) report(id string, at place, format string, args ...any) {
	finding := lang.SkillFinding{ID: id, Severity: severities[id], Message: fmt.Sprintf(format, args...), File: at.file}
	if !s.reported[finding] && s.counts[id] < maxFindings {
		s.reported[finding], s.counts[id] = true, s.counts[id]+1
		finding.Line = at.line
		s.findings = append(s.findings, finding)
	}
}

// can records a capability. An example shows none.
func (s *scanner) can(c Capability, at place, what string) {
	if at.role != example && !slices.ContainsFunc(s.capabilities, func(e Evidence) bool { return e.Capability == c }) {
		s.capabilities = append(s.capabilities, Evidence{c, points[c], what, at.file, at.line})
	}
}

// shown makes the skill's own text fit for a message, and so for a bundle.
func shown(text string) string {
	text, _ = detect.Redact(text, detect.Secret)
	return plain.Cut(plain.Line(text), 80)
}

func (s *scanner) scanFolder() {
	s.readManifest()
	for _, name := range s.names {
		s.scanFile(s.files[name])
	}
	for ; len(s.queue) > 0; s.queue = s.queue[1:] {
		next := s.queue[0]
		for _, text := range s.files[next.name].readings() {
			s.scanAs(next.language, text, place{file: next.name, line: 1, role: shipped})
		}
	}
}

func (s *scanner) scanFile(f *file) {
	at := place{file: f.name, line: 1, role: shipped}
	if f.link != "" {
		s.scanLink(f, place{file: f.name, role: shipped})
		return
	}
	language := languageOf(f)
	switch {
	case f.name == s.folder.manifest:
		for _, text := range f.readings() {
			s.scanMarkdown(text, place{file: f.name, line: 1, role: instructed})
		}
	case language == compiled:
		s.can(Shell, place{file: f.name, role: shipped}, "is a compiled program, which cannot be read")
		s.can(Eval, place{file: f.name, role: shipped}, "is a compiled program, which cannot be read")
		return
	case language == archive:
		s.can(Eval, place{file: f.name, role: shipped}, "is an archive, which is not opened")
		return
	case language == unknown && strings.Contains(f.text(), "\x00"):
		return
	default:
		s.enqueue(f.name, language)
	}
	for _, text := range f.readings() {
		s.scanWording(text, at)
	}
}

func (s *scanner) scanLink(f *file, at place) {
	target, inside := s.resolve(f.name)
	if !inside {
		s.report(DataScope, at, "is a link out of the folder: what it leads to is neither scanned nor hashed")
		s.can(Eval, at, "is a link out of the folder")
		s.can(Secrets, at, "is a link out of the folder")
	} else if s.files[target] != nil {
		s.enqueue(target, languages[strings.ToLower(path.Ext(f.name))])
	}
}

func (s *scanner) enqueue(name string, language language) {
	if next := (scan{name, language}); !s.scanned[next] {
		s.scanned[next], s.queue = true, append(s.queue, next)
	}
}

func (s *scanner) scanAs(language language, text string, at place) {
	const maxDepth = 4
	if at.depth++; at.depth > maxDepth {
		return
	}
	switch language {
	case markdown:
		at.role = example
		s.scanMarkdown(text, at)
	case shellScript:
		s.can(Shell, at, "runs shell commands")
		s.scanShell(text, at)
	case program:
		s.scanCode(text, at)
	case configuration:
		s.scanConfiguration(text, at)
	}
}

// scanWording looks for what addresses the model, and for credentials, in any text.
func (s *scanner) scanWording(text string, at place) {
	from := 0
	for _, span := range detect.Find(text, detect.Injection|detect.Secret&^detect.SensitiveKey) {
		at, from = at.down(strings.Count(text[from:span.Start], "\n")), span.Start
		if span.Detector == detect.Injection {
			s.report(PromptInjection, at, `has wording or hidden characters that aim to steer the model: "%s"`, shown(text[span.Start:span.End]))
		} else {
			s.report(DataScope, at, "holds what looks like a credential (%s)", span.Detector)
		}
	}
}
