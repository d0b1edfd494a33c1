// Package anomaly finds what is unusual in recorded traffic. It reports and never blocks.
//
// Start at Find. It reads the store's roll-ups, so it costs a call nothing.
package anomaly

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/analytics"
)

// Kind is a kind of anomaly.
type Kind string

// The kinds.
const (
	RateSpike Kind = "rate_spike"
	BurnSpike Kind = "burn_spike"
	RetryLoop Kind = "retry_loop"
	NovelPath Kind = "novel_path"
)

const (
	day  = 24 * time.Hour
	week = 7 * day

	defaultWindow = time.Hour
	maxWindow     = week
)

// Anomaly is one finding.
type Anomaly struct {
	ID      string    `json:"id"` // the same each time that it is reported
	Kind    Kind      `json:"kind"`
	Time    time.Time `json:"time"` // when it began; of a spike, the hour
	Caller  string    `json:"caller"`
	Tool    string    `json:"tool,omitempty"` // none if it is about all that the caller does
	From    string    `json:"from,omitempty"` // of a novel path: the tool before
	Run     string    `json:"run,omitempty"`
	Message string    `json:"message"`
	// Observed and Baseline are calls or, of a burn spike, cents.
	Observed float64 `json:"observed,omitzero"`
	Baseline float64 `json:"baseline,omitzero"`
}

// Report is what Find found, the newest first.
type Report struct {
	Window    lang.Duration `json:"window"`
	Anomalies []Anomaly     `json:"anomalies"`
	// Learning has the callers that are too new for spikes and novel paths.
	Learning []string `json:"learning"`
	Snoozed  int      `json:"snoozed"` // how many were left out
}

// ParseWindow reads how far to look back; "" is an hour.
func ParseWindow(s string) (time.Duration, error) {
	if s == "" {
		return defaultWindow, nil
	}
	window, err := lang.ParseDuration(s)
	if err != nil {
		return 0, fmt.Errorf("window: %w", err)
	}
	return time.Duration(window), checkWindow(time.Duration(window))
}

func checkWindow(window time.Duration) error {
	if window <= 0 || window > maxWindow {
		return fmt.Errorf("window: %s is not from 1s to %s", lang.Duration(window), lang.Duration(maxWindow))
	}
	return nil
}

// Find reports the anomalies of the window that ends now; 0 is an hour.
func Find(ctx context.Context, st *store.Store, now time.Time, window time.Duration) (Report, error) {
	window = cmp.Or(window, defaultWindow)
	if err := checkWindow(window); err != nil {
		return Report{}, err
	}
	since := now.Add(-window)
	activity, err := st.Analytics.Activity(ctx, since, now, baselineSpans(since, now))
	if err != nil {
		return Report{}, err
	}
	mutes, err := readMutes(ctx, st)
	if err != nil {
		return Report{}, err
	}
	report := Report{Window: lang.Duration(window), Anomalies: []Anomaly{}, Learning: []string{}}
	for _, a := range slices.Concat(spikes(activity, since, now), loops(activity), novelPaths(activity)) {
		if slices.ContainsFunc(mutes, a.mutedBy) {
			report.Snoozed++
			continue
		}
		sum := sha256.Sum256(fmt.Appendf(nil, "%q %d", []string{string(a.Kind), a.Caller, a.Tool, a.From, a.Run}, a.Time.UnixNano()))
		a.ID = fmt.Sprintf("%x", sum[:8])
		report.Anomalies = append(report.Anomalies, a)
	}
	slices.SortFunc(report.Anomalies, func(a, b Anomaly) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.ID, b.ID)) })
	for _, caller := range slices.Sorted(maps.Keys(activity.FirstSeen)) {
		if learning(activity, caller, now) {
			report.Learning = append(report.Learning, caller)
		}
	}
	return report, nil
}

// learning reports whether the caller had not yet been seen through a whole week.
func learning(activity analytics.Activity, caller string, at time.Time) bool {
	first, seen := activity.FirstSeen[caller]
	return !seen || at.Sub(first.Truncate(time.Hour)) < week
}

// loops finds the same call made many times over. One that is let through may be polling, so it takes more, and faster.
func loops(activity analytics.Activity) (found []Anomaly) {
	const refused, passed, pollEvery = 10, 20, 5 * time.Second
	for _, s := range activity.Streaks {
		took := s.Last.Sub(s.First)
		if s.Refused < refused && (s.Calls < passed || took >= time.Duration(s.Calls-1)*pollEvery) {
			continue
		}
		message := fmt.Sprintf("the same call %d times in %s", s.Calls, max(took.Round(time.Second), time.Second))
		if s.Refused > 0 {
			message += fmt.Sprintf(", %d of them denied or held", s.Refused)
		}
		found = append(found, Anomaly{Kind: RetryLoop, Time: s.First, Caller: s.Caller, Tool: s.Tool, Run: s.Run, Observed: float64(s.Calls), Message: message})
	}
	return found
}

func novelPaths(activity analytics.Activity) (found []Anomaly) {
	for _, s := range activity.NewTransitions {
		if !learning(activity, s.Caller, s.First) {
			found = append(found, Anomaly{
				Kind: NovelPath, Time: s.First, Caller: s.Caller, Tool: s.Tool, From: s.From, Run: s.Run,
				Message: fmt.Sprintf("never before called straight after %s", s.From),
			})
		}
	}
	return found
}
