package report

import (
	"bytes"
	"encoding/json"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
)

// The part of SARIF 2.1.0 that a report needs.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		ColumnKind string        `json:"columnKind"`
		Results    []sarifResult `json:"results"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version,omitempty"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID          string       `json:"id"`
		Description sarifMessage `json:"shortDescription"`
	}
	sarifResult struct {
		RuleID    string          `json:"ruleId"`
		RuleIndex int             `json:"ruleIndex"`
		Level     string          `json:"level"`
		Message   sarifMessage    `json:"message"`
		Locations []sarifLocation `json:"locations,omitempty"`
	}
	sarifMessage struct {
		Text string `json:"text"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region *sarifRegion `json:"region,omitempty"`
		} `json:"physicalLocation"`
	}
	sarifRegion struct {
		Line   int `json:"startLine"`
		Column int `json:"startColumn,omitempty"`
	}
)

// In a SARIF message braces make placeholders and brackets make links.
var sarifText = strings.NewReplacer("{", "{{", "}", "}}", "[", `\[`, "]", `\]`, `\`, `\\`)

func writeSARIF(b *bytes.Buffer, r Report) error {
	run := sarifRun{ColumnKind: "unicodeCodePoints", Results: []sarifResult{}}
	rules := []sarifRule{}
	for _, s := range r.Sections {
		for _, it := range s.findings() {
			id := escapeLine(it.ID)
			i := slices.IndexFunc(rules, func(rule sarifRule) bool { return rule.ID == id })
			if i < 0 {
				i = len(rules)
				rules = append(rules, sarifRule{id, sarifMessage{sarifText.Replace(escapeLine(s.Name) + ": " + id)}})
			}
			run.Results = append(run.Results, sarifResult{
				RuleID: id, RuleIndex: i, Level: it.Level.String(),
				Message:   sarifMessage{sarifText.Replace(it.text())},
				Locations: sarifLocations(r.placeOf(it)),
			})
		}
	}
	run.Tool.Driver = sarifDriver{Name: "mcpfw", Version: r.Version, Rules: rules}
	enc := json.NewEncoder(b)
	enc.SetIndent("", "  ")
	return enc.Encode(sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

func sarifLocations(p lang.Place) []sarifLocation {
	if p.File == "" {
		return nil
	}
	uri := url.URL{Path: ciPath(p)}
	if filepath.IsAbs(uri.Path) {
		uri = url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(uri.Path, "/")}
	}
	var l sarifLocation
	l.Physical.Artifact.URI = uri.String()
	if p.Line > 0 {
		l.Physical.Region = &sarifRegion{p.Line, p.Column}
	}
	return []sarifLocation{l}
}
