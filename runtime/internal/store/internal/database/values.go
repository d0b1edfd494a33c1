package database

import (
	"crypto/sha256"
	"database/sql"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang"
)

// MaxName is how many characters of a name are stored.
const MaxName = 200

// Clean makes untrusted text fit any column: PostgreSQL refuses NUL, invalid UTF-8 and long keys.
func Clean(s string, maxLen int) string {
	return plain.Cut(strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD"), maxLen)
}

func CleanName(s string) string { return Clean(s, MaxName) }

// CleanOwner leaves room for a whole subject after the caller's name, so that no two owners become one.
func CleanOwner(owner string) string { return Clean(owner, MaxName+1+lang.MaxSubjectBytes) }

// CleanKey is [CleanName] for keys, which must stay distinct: it hashes a key that cleaning would change.
func CleanKey(key string) string {
	if CleanName(key) == key && !strings.HasPrefix(key, "#") {
		return key
	}
	return fmt.Sprintf("#%x", sha256.Sum256([]byte(key)))
}

// Encode marshals v as JSON. It panics on an error, so use it only for types that always marshal.
func Encode[T any](v T) string {
	data, err := json.Marshal(v, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err)
	}
	return string(data)
}

// Decode unmarshals JSON that [Encode] wrote. It records an error in c, with [Conn.Fail].
func Decode[T any](c *Conn, body string) (v T) {
	c.Fail(json.Unmarshal([]byte(body), &v))
	return v
}

// Nanos converts a time to Unix nanoseconds, as the tables store it. It clamps the result to 0..MaxInt64.
func Nanos(t time.Time) int64 {
	switch {
	case t.Unix() <= 0:
		return 0
	case t.Unix() >= math.MaxInt64/int64(time.Second):
		return math.MaxInt64
	}
	return t.UnixNano()
}

// Until is [Nanos] for the end of a range, where the zero time means no end.
func Until(t time.Time) int64 {
	if t.IsZero() {
		return math.MaxInt64
	}
	return Nanos(t)
}

// ScanTime returns a destination for [Query.Each] that reads a stored time into t.
func ScanTime(t *time.Time) sql.Scanner { return (*timeScanner)(t) }

type timeScanner time.Time

func (t *timeScanner) Scan(value any) error {
	var nanos sql.NullInt64
	err := nanos.Scan(value)
	*t = timeScanner(time.Unix(0, nanos.Int64).UTC())
	return err
}

func First[T any](list []T) (v T, found bool) {
	if len(list) == 0 {
		return v, false
	}
	return list[0], true
}

// List returns numbers as a list for SQL's IN.
func List(numbers []int64) string { return "(" + strings.Trim(Encode(numbers), "[]") + ")" }

// Greatest returns SQL for the greater of two values. SQLite (max) and PostgreSQL (greatest) share no such function.
func Greatest(a, b string) string {
	return fmt.Sprintf("CASE WHEN %s > %s THEN %[1]s ELSE %[2]s END", a, b)
}
