package audit

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

// everyField returns an event that has a value in every field but its id.
func everyField(t *testing.T) Event {
	e := Event{Time: epoch, CostCents: must.Get(lang.ParseAmount("0.25")), Args: jsonval.MustParse(`{"n":9007199254740993}`)}
	e.Folders = lang.Folders{Cwd: "/cwd", Home: "/home", Project: "/project"}
	e.Claims = jsonval.MustParse(`{"groups":["eng"],"team":null}`)
	e.Approvers = lang.Approvers{{Caller: "leads", Subject: "ana", Confirmed: true}}
	e.Untrusted = []lang.Untrusted{{Arg: "to", Value: "eve@evil.example"}}
	e.Trust = NewAnswers(nil, []lang.TrustValue{{Text: "a"}}, &lang.Trusted{By: map[string]map[lang.TrustValue]bool{"": nil}})
	for field, v := range reflect.ValueOf(&e).Elem().Fields() {
		switch v.Kind() {
		case reflect.String:
			v.SetString(field.Name + " \"é\"\n")
		case reflect.Slice:
			if v.IsZero() {
				v.Set(reflect.ValueOf([]string{field.Name, `\`}))
			}
		case reflect.Bool:
			v.SetBool(true)
		case reflect.Int:
			v.SetInt(7)
		}
		if v.IsZero() {
			t.Fatalf("the test does not fill %s", field.Name)
		}
	}
	e.ID = ""
	return e
}

func TestEveryFieldComesBack(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, l *Log) {
		packed, single := everyField(t), everyField(t)
		packed.SHA256, packed.Run = strings.Repeat("0f", 32), strings.Repeat("0F", 32)
		packed.Reason = usualReason + packed.Rule
		single.Changed = slices.Repeat([]string{"policy/rule"}, 500)
		single.Cwd = "/" + strings.Repeat("a", match.MaxFolderBytes-1)
		events := []Event{packed, packed, single, packed}
		must.Succeed(t, l.Append(t.Context(), events...))
		found := must.Get(l.Search(t.Context(), Filter{Kind: KindAll, Oldest: true})).Events
		for i := range events {
			events[i].ID = fmt.Sprint("1-", i+1)
		}
		if got, want := database.Encode(found), database.Encode(events); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	})
}

// Segments are stored, so their format must never change.
func TestSegmentsAreThoseOfSchema2(t *testing.T) {
	var s segment
	var hash []byte
	e := everyField(t)
	e.SHA256, e.Run = strings.Repeat("0f", 32), "01234567-89ab-cdef-0123-456789abcdef"
	e.Bundle = "sha256:" + e.SHA256
	e.Folders, e.FoldersReported, e.MayRunElsewhere = lang.Folders{}, false, false // an event without them takes no more room
	e.Subject, e.BySubject, e.Server, e.Claims, e.Approvers = "", "", "", nil, nil
	e.Untrusted, e.Trust = nil, nil
	for i := range int64(2) {
		r := row{id: eventID(1, i+1), at: epoch.UnixNano() + i*1000, skew: -i, body: e.Encode().body}
		hash = r.computeHash(hash, "")
		r.hash = hash
		s.add(r)
	}
	const want = "529 5c14d355af6fe53f2ef6bed9836396e45db22ecb1ffeccafc5cce955b04035c1"
	if got := fmt.Sprintf("%d %x", len(s.data), sha256.Sum256(s.data)); got != want {
		t.Errorf("the length and hash are %s", got)
	}
}

func FuzzAnyNameComesBackClean(f *testing.F) {
	f.Add("a\x00\xff\"\u2028")
	for _, text := range []string{"0123456789abcdef", "0123456789abcdeF", "sha256:0123456789abcdef", "sha256:",
		"01234567-89ab-cdef-0123-456789abcdef", "01234567-89AB-cdef-0123-456789abcdef",
		"01234567-89ab-cdef-0123-456789abcd--"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if e := must.Get(row{body: Event{Tool: text}.Encode().body}.decode()); e.Tool != database.CleanName(text) {
			t.Errorf("%q came back as %q", text, e.Tool)
		}
	})
}

func FuzzAnySegmentIsReadOrCalledDamaged(f *testing.F) {
	var s segment
	for id := range int64(3) {
		s.add(row{id: 1 + id, body: call(epoch, "a", "t", lang.Allow).Encode().body, hash: make([]byte, checkSize)})
	}
	for end := range len(s.data) + 1 {
		f.Add(s.data[:end])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		rows := appendUnpacked(nil, 3, make([]byte, sha256.Size), data, fullBitmap.has)
		for _, r := range rows {
			_, _ = r.decode() // it must not panic
		}
		if len(rows) == 0 || rows[len(rows)-1].id != 3 {
			t.Errorf("rows = %v", rows)
		}
	})
}
