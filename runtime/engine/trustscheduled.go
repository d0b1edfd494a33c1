package engine

import (
	"slices"
	"strings"
	"unicode"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// A model can schedule a prompt for itself, which its agent later reports just like one of the user's. So each line of such
// a prompt is remembered, and vouches for nothing. Lines are compared, since an agent may put a notice around the prompt.

// maxPromptLines is how many lines of a prompt are remembered, or looked up.
const maxPromptLines = 4096

// schedulingWords are in the names of tools such as CronCreate, ScheduleWakeup and manage_schedule.
var schedulingWords = []string{"cron", "schedule", "wakeup", "automation"}

// TrustsPrompts reports whether the user's words are trusted for the call's caller.
func (e *Engine) TrustsPrompts(call lang.Call) bool {
	t := e.trustOf(&call)
	return t != nil && t.views[0].promptWithin > 0
}

func (k trustKeys) scheduledOverflow() Key { return k.key("scheduled overflow", "", "", 0, "") }

// scheduled is the key of a line. Only its letters and digits count, since an agent may tidy a prompt.
func (k trustKeys) scheduled(line string) Key {
	return k.key("scheduled", "", "", 0, strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, line))
}

// ScheduledRecords returns the records of the prompt that a call schedules. Store them like [Engine.SentRecords].
func (e *Engine) ScheduledRecords(call lang.Call) (records []TrustRecord) {
	if !e.TrustsPrompts(call) {
		return nil
	}
	k, expires := trustKeysOf(&call), call.At.Add(minSentRetention)
	inner, _ := e.sources(&call)
	for _, c := range append(inner, call) {
		if !slices.ContainsFunc(match.NameWords(c.Tool), func(w string) bool { return slices.Contains(schedulingWords, w) }) {
			continue
		}
		for line := range strings.Lines(c.Args.Get("prompt").Text()) {
			if len(records) == maxPromptLines {
				return []TrustRecord{{Key: k.scheduledOverflow(), Expires: expires, Overflow: k.scheduledOverflow()}}
			}
			records = append(records, TrustRecord{Key: k.scheduled(line), Expires: expires, Overflow: k.scheduledOverflow()})
		}
	}
	return distinct(records)
}

// WithoutScheduled returns a prompt that an agent reports, less the lines that the call's subject has scheduled.
func WithoutScheduled(call lang.Call, prompt string, store TrustStore) (string, error) {
	lines := strings.SplitN(prompt, "\n", maxPromptLines+1)
	lines = lines[:min(len(lines), maxPromptLines)]
	k := trustKeysOf(&call)
	found, err := lookUp(store, append(mapSlice(lines, k.scheduled), k.scheduledOverflow()), call.At)
	if err != nil || found[k.scheduledOverflow()] {
		return "", err
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return found[k.scheduled(line)] }), "\n"), nil
}
