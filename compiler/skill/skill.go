// Package skill scans an Agent Skills folder without running anything in it.
//
// Start with [Scan]. It reads and hashes the folder (folder.go), and searches the manifest (SKILL.md's front matter),
// Markdown, shell and other code for risky behaviour. The result has findings, a risk score, and a mode: allow,
// quarantine or block.
package skill

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// Declaration is a policy's entry for a skill.
type Declaration struct {
	Tools   []string
	Network []string
	// Lists contains the egress lists that Network may name.
	Lists    map[string][]string
	Mode     lang.SkillMode
	Reviewed string
}

// Result is the outcome of a scan.
type Result struct {
	lang.Skill
	Name         string     `json:"name"` // from the front matter
	Capabilities []Evidence `json:"capabilities"`
}

// Evidence records a capability of the skill, with the first place where the scan saw it.
type Evidence struct {
	Capability Capability `json:"capability"`
	Points     int        `json:"points"`
	What       string     `json:"what"`
	File       string     `json:"file"`
	Line       int        `json:"line,omitzero"`
}

// Capability is something that a skill can do, which adds to its score.
type Capability string

// The capabilities.
const (
	Shell   Capability = "shell"
	Eval    Capability = "eval"
	Writes  Capability = "writes"
	Secrets Capability = "secrets"
	Network Capability = "network"
)

var capabilityPoints = map[Capability]int{Shell: 30, Eval: 30, Writes: 25, Secrets: 25, Network: 20}

// The ids of findings.
const (
	ToolCreep          = "tool_creep"
	UnsafeWrite        = "fs_write_unsafe"
	PromptInjection    = "prompt_injection"
	NetworkEgress      = "network_egress"
	ChangedSinceReview = "changed_since_review"
	DataScope          = "data_scope"
)

var severities = map[string]lang.Severity{
	ToolCreep: lang.Error, UnsafeWrite: lang.Error,
	PromptInjection: lang.Warning, NetworkEgress: lang.Warning, ChangedSinceReview: lang.Warning,
	DataScope: lang.Info,
}

// ScanDir is [Scan] for a folder on disk. No read can leave that folder.
func ScanDir(dir string, declared Declaration) (*Result, error) {
	if info, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("there is no such folder")
	} else if err == nil && !info.IsDir() {
		return nil, errors.New("it is a file: name the folder that holds SKILL.md")
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return Scan(root.FS(), declared)
}

// Scan scans the skill at the root of fsys. It never opens a file through a symbolic link.
func Scan(fsys fs.FS, declared Declaration) (*Result, error) {
	network, err := match.NewHosts(declared.Network, declared.Lists)
	if err != nil {
		return nil, err
	}
	f, err := readFolder(fsys)
	if err != nil {
		return nil, err
	}
	s := newScanner(f, network, declared.Tools)
	s.scanFolder()

	r := &Result{Name: s.manifest.name, Capabilities: s.capabilities, Skill: lang.Skill{
		Tools: declared.Tools, Network: declared.Network, Reviewed: declared.Reviewed, Hash: f.hash, Findings: s.findings,
	}}
	if r.Reviewed != "" && r.Reviewed != r.Hash {
		r.Findings = append(r.Findings, lang.SkillFinding{
			ID: ChangedSinceReview, Severity: severities[ChangedSinceReview], File: f.manifest,
			Message: fmt.Sprintf("the folder has changed since it was reviewed: its hash is now %s", r.Hash),
		})
	}
	slices.SortStableFunc(r.Findings, func(a, b lang.SkillFinding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	slices.SortFunc(r.Capabilities, func(a, b Evidence) int {
		return cmp.Or(b.Points-a.Points, cmp.Compare(a.Capability, b.Capability))
	})
	r.grade(cmp.Or(declared.Mode, lang.SkillAllow))
	return r, nil
}

var modes = []lang.SkillMode{lang.SkillAllow, lang.SkillQuarantine, lang.SkillBlock}

var severityModes = map[lang.Severity]lang.SkillMode{lang.Warning: lang.SkillQuarantine, lang.Error: lang.SkillBlock}

// grade sets the score, the band and the mode. A high score or a serious finding makes the mode stricter than declared,
// unless a person has reviewed this exact content.
func (r *Result) grade(declared lang.SkillMode) {
	for _, evidence := range r.Capabilities {
		r.Score = min(100, r.Score+evidence.Points)
	}
	r.Mode = declared
	tighten := func(mode lang.SkillMode) {
		if r.Reviewed != r.Hash && slices.Index(modes, mode) > slices.Index(modes, r.Mode) {
			r.Mode = mode
		}
	}
	switch {
	case r.Score <= 25:
		r.Band = "low"
	case r.Score <= 50:
		r.Band = "medium"
	case r.Score <= 75:
		r.Band = "high"
		tighten(lang.SkillQuarantine)
	default:
		r.Band = "critical"
		tighten(lang.SkillBlock)
	}
	for _, finding := range r.Findings {
		tighten(severityModes[finding.Severity])
	}
}
