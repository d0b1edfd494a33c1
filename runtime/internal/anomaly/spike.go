package anomaly

import (
	"fmt"
	"math"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/store/analytics"
)

// An hour is a spike if it has at least spikeFactor times its baseline's calls or cents, and a minimum number extra.
const spikeFactor, minExtraCalls, minExtraCents = 3, 30, 100

// An hour's baseline is the maximum of the same hour and its two neighbours in each of the last two weeks.
// The neighbours allow for a job that runs late, and for daylight saving time.
var baselineLags = []time.Duration{
	week - time.Hour, week, week + time.Hour,
	2*week - time.Hour, 2 * week, 2*week + time.Hour,
}

// baselineSpans returns the time ranges to query, without overlap: the window, and the hours of its baselines.
func baselineSpans(since, now time.Time) (spans [][2]time.Time) {
	start, end := since.Truncate(time.Hour), now.Truncate(time.Hour).Add(time.Hour)
	for _, lag := range []time.Duration{2 * week, week, 0} {
		from, to := start.Add(-lag-time.Hour), end.Add(-lag+min(lag, time.Hour))
		if n := len(spans); n > 0 && !from.After(spans[n-1][1]) {
			spans[n-1][1] = to
		} else {
			spans = append(spans, [2]time.Time{from, to})
		}
	}
	return spans
}

// A slot is one hour of a caller's use of one tool or, if the field `all` is true, of all tools together.
type slot struct {
	hour         int64
	caller, tool string
	all          bool
}

type usage struct{ calls, cents float64 }

func spikes(activity analytics.Activity, since, now time.Time) (found []Anomaly) {
	used := map[slot]usage{}
	for _, h := range activity.Hours {
		for _, s := range []slot{{h.Time.Unix(), h.Caller, h.Tool, false}, {h.Time.Unix(), h.Caller, "", true}} {
			used[s] = usage{used[s].calls + float64(h.Calls), used[s].cents + h.Cents}
		}
	}
	var overall []Anomaly
	explained := map[slot]bool{}
	for s, u := range used {
		hour := time.Unix(s.hour, 0).UTC()
		if hour.Before(since.Truncate(time.Hour)) || hour.After(now) || isLearning(activity, s.caller, hour) {
			continue
		}
		var baseline usage
		for _, lag := range baselineLags {
			past := used[slot{hour.Add(-lag).Unix(), s.caller, s.tool, s.all}]
			baseline = usage{max(baseline.calls, past.calls), max(baseline.cents, past.cents)}
		}
		a := Anomaly{Time: hour, Caller: s.caller, Tool: s.tool}
		if s.all && isSpike(u.cents, baseline.cents, minExtraCents) {
			found = append(found, a.asSpike(BurnSpike, "cents", u.cents, baseline.cents))
		}
		if !isSpike(u.calls, baseline.calls, minExtraCalls) {
			continue
		}
		a = a.asSpike(RateSpike, "calls", u.calls, baseline.calls)
		if s.all {
			overall = append(overall, a)
		} else {
			found = append(found, a)
			explained[slot{hour: s.hour, caller: s.caller}] = true
		}
	}
	// A spike in a caller's total is reported only if no single tool has a spike in that hour.
	for _, a := range overall {
		if !explained[slot{hour: a.Time.Unix(), caller: a.Caller}] {
			found = append(found, a)
		}
	}
	return found
}

func isSpike(observed, baseline, minExtra float64) bool {
	return observed >= spikeFactor*baseline && observed >= baseline+minExtra
}

func (a Anomaly) asSpike(kind Kind, unit string, observed, baseline float64) Anomaly {
	a.Kind, a.Observed, a.Baseline = kind, math.Round(observed), math.Round(baseline)
	a.Message = fmt.Sprintf("%.0f %s in an hour; this time of the week has had at most %.0f", a.Observed, unit, a.Baseline)
	return a
}
