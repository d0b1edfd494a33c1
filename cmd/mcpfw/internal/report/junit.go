package report

import (
	"bytes"
	"encoding/xml"
)

type junitSuites struct {
	XMLName  xml.Name     `xml:"testsuites"`
	Name     string       `xml:"name,attr"`
	Tests    int          `xml:"tests,attr"`
	Failures int          `xml:"failures,attr"`
	Suites   []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Line    int           `xml:"line,attr,omitempty"`
	Failure *junitFailure `xml:"failure"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr"`
	Text    string `xml:",chardata"`
}

func writeJUnit(b *bytes.Buffer, r Report) error {
	all := junitSuites{Name: "mcpfw " + r.Command}
	for _, s := range r.Sections {
		suite := newJUnitSuite(s)
		all.Tests += suite.Tests
		all.Failures += suite.Failures
		all.Suites = append(all.Suites, suite)
	}
	b.WriteString(xml.Header)
	enc := xml.NewEncoder(b)
	enc.Indent("", "  ")
	if err := enc.Encode(all); err != nil {
		return err
	}
	return b.WriteByte('\n')
}

func newJUnitSuite(s Section) junitSuite {
	items := s.Items
	if len(items) == 0 {
		// Several CI systems treat a suite without cases as a broken run.
		items = []Item{{ID: "summary", Title: s.Summary}}
	}
	suite := junitSuite{Name: escapeLine(s.Name), Tests: len(items)}
	for _, it := range items {
		c := junitCase{Name: escapeLine(it.Title), Class: escapeLine(s.Name + "." + it.ID), Line: it.Place.Line}
		if it.Place.File != "" {
			c.File = escapeLine(ciPath(it.Place))
		}
		switch it.Level {
		case Error:
			c.Failure = &junitFailure{Message: c.Name, Type: escapeLine(it.ID), Text: it.text()}
			suite.Failures++
		case Note, Warning:
			c.Output = it.Level.String() + ": " + it.text()
		case Pass:
		}
		suite.Cases = append(suite.Cases, c)
	}
	return suite
}
