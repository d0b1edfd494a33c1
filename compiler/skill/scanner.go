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

// role says how likely a piece of code is to be run, from least to most.
type role uint8

const (
	// roleExample is code in a Markdown file other than SKILL.md.
	roleExample role = iota
	// roleInstruction is code that SKILL.md tells the agent to run.
	roleInstruction
	// roleScript is a script in the folder.
	roleScript
	// roleAutomatic is a hook or inline shell, which runs without the agent or the user choosing to run it.
	roleAutomatic
)

// place is a line of a skill's file, with the role of the code on it.
type place struct {
	file string
	line int
	role role
	// depth counts the levels of embedding, as for shell code in a Python string.
	depth int
}

func (p place) plusLines(lines int) place {
	p.line += lines
	return p
}

func (p place) asExample() place {
	p.role = roleExample
	return p
}

type scanner struct {
	*folder
	network  *match.Hosts
	tools    []match.ToolGlob
	manifest manifest

	findings     []lang.SkillFinding
	capabilities []Evidence
	reported     map[lang.SkillFinding]bool // the findings so far, with Line zeroed, to drop repeats
	counts       map[string]int
	scanned      map[scanJob]bool
	queue        []scanJob
}

// scanJob is a file to be scanned as a given language.
type scanJob struct {
	name     string
	language language
}

func newScanner(f *folder, network *match.Hosts, tools []string) *scanner {
	s := &scanner{
		folder:   f,
		network:  network,
		reported: map[lang.SkillFinding]bool{},
		counts:   map[string]int{},
		scanned:  map[scanJob]bool{},
	}
	for _, glob := range tools {
		s.tools = append(s.tools, match.NewToolGlob(glob))
	}
	return s
}

// maxFindings limits how many findings with the same id are kept, because findings are stored in the bundle.
const maxFindings = 100

func (s *scanner) report(id string, at place, format string, args ...any) {
	finding := lang.SkillFinding{ID: id, Severity: severities[id], Message: fmt.Sprintf(format, args...), File: at.file}
	if !s.reported[finding] && s.counts[id] < maxFindings {
		s.reported[finding] = true
		s.counts[id]++
		finding.Line = at.line
		s.findings = append(s.findings, finding)
	}
}

// addCapability records that the skill has a capability, and keeps the first place where it was seen. Code with
// roleExample does not count.
func (s *scanner) addCapability(c Capability, at place, what string) {
	if at.role != roleExample && !slices.ContainsFunc(s.capabilities, func(e Evidence) bool { return e.Capability == c }) {
		s.capabilities = append(s.capabilities, Evidence{c, capabilityPoints[c], what, at.file, at.line})
	}
}

// excerpt redacts, escapes and shortens text from the skill, so that it is safe in a message and in a bundle.
func excerpt(text string) string {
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
		for _, text := range s.files[next.name].decodings() {
			s.scanAs(next.language, text, place{file: next.name, line: 1, role: roleScript})
		}
	}
}

func (s *scanner) scanFile(f *file) {
	at := place{file: f.name, line: 1, role: roleScript}
	if f.link != "" {
		s.scanLink(f, place{file: f.name, role: roleScript})
		return
	}
	language := languageOf(f)
	switch {
	case f.name == s.folder.manifest:
		for _, text := range f.decodings() {
			s.scanMarkdown(text, place{file: f.name, line: 1, role: roleInstruction})
		}
	case language == compiled:
		s.addCapability(Shell, place{file: f.name, role: roleScript}, "is a compiled program, which cannot be read")
		s.addCapability(Eval, place{file: f.name, role: roleScript}, "is a compiled program, which cannot be read")
		return
	case language == archive:
		s.addCapability(Eval, place{file: f.name, role: roleScript}, "is an archive, which is not opened")
		return
	case language == unknown && strings.Contains(f.text(), "\x00"):
		return
	default:
		s.enqueue(f.name, language)
	}
	for _, text := range f.decodings() {
		s.scanInjectionAndSecrets(text, at)
	}
}

func (s *scanner) scanLink(f *file, at place) {
	target, inside := s.resolve(f.name)
	if !inside {
		s.report(DataScope, at, "is a link out of the folder: what it leads to is neither scanned nor hashed")
		s.addCapability(Eval, at, "is a link out of the folder")
		s.addCapability(Secrets, at, "is a link out of the folder")
	} else if s.files[target] != nil {
		s.enqueue(target, languages[strings.ToLower(path.Ext(f.name))])
	}
}

func (s *scanner) enqueue(name string, language language) {
	if next := (scanJob{name, language}); !s.scanned[next] {
		s.scanned[next] = true
		s.queue = append(s.queue, next)
	}
}

func (s *scanner) scanAs(language language, text string, at place) {
	const maxDepth = 4
	at.depth++
	if at.depth > maxDepth {
		return
	}
	switch language {
	case markdown:
		at.role = roleExample
		s.scanMarkdown(text, at)
	case shellScript:
		s.addCapability(Shell, at, "runs shell commands")
		s.scanShell(text, at)
	case program:
		s.scanCode(text, at)
	case configuration:
		s.scanConfiguration(text, at)
	}
}

// scanInjectionAndSecrets looks for prompt injection and credentials in any text.
func (s *scanner) scanInjectionAndSecrets(text string, at place) {
	from := 0
	for _, span := range detect.Find(text, detect.Injection|detect.Secret&^detect.SensitiveKey) {
		at, from = at.plusLines(strings.Count(text[from:span.Start], "\n")), span.Start
		if span.Detector == detect.Injection {
			s.report(PromptInjection, at, `has wording or hidden characters that aim to steer the model: "%s"`,
				excerpt(text[span.Start:span.End]))
		} else {
			s.report(DataScope, at, "holds what looks like a credential (%s)", span.Detector)
		}
	}
}
