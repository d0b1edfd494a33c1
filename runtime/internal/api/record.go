package api

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/runtime/internal/anomaly"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/analytics"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
)

func parseFilter(query url.Values, err error) (audit.Filter, error) {
	if err != nil {
		return audit.Filter{}, err
	}
	filter, err := audit.ParseFilter(query, time.Now())
	return filter, badRequest(err)
}

func (a *API) events(r *http.Request) (audit.Page, error) {
	filter, err := parseFilter(readQuery(r))
	if err != nil {
		return audit.Page{}, err
	}
	return a.Store.Audit.Search(r.Context(), filter)
}

func (a *API) outputs(r *http.Request) (audit.Page, error) {
	filter, err := parseFilter(readQuery(r))
	if err != nil {
		return audit.Page{}, err
	}
	filter.Kind = audit.KindOutput
	return a.Store.Audit.Search(r.Context(), filter)
}

func (a *API) runs(r *http.Request) (analytics.RunPage, error) {
	query, err := readQuery(r)
	by := analytics.ByRun
	switch query.Get("by") {
	case "", "run":
	case "conversation":
		by = analytics.ByConversation
	default:
		err = badRequest(errors.New("by: give run or conversation"))
	}
	query.Del("by")
	filter, err := parseFilter(query, err)
	if err != nil {
		return analytics.RunPage{}, err
	}
	return a.Store.Analytics.Runs(r.Context(), by, filter)
}

func (a *API) trace(r *http.Request) (analytics.Trace, error) {
	filter, err := parseFilter(readQuery(r))
	if err != nil {
		return analytics.Trace{}, err
	}
	return a.Store.Analytics.Trace(r.Context(), r.PathValue("id"), filter)
}

type toolList struct {
	Tools []analytics.Tool `json:"tools"`
}

func (a *API) tools(r *http.Request) (toolList, error) {
	filter, err := parseFilter(readParams(r, "caller", "since", "until"))
	if err != nil {
		return toolList{}, err
	}
	tools, err := a.Store.Analytics.Tools(r.Context(), filter)
	return toolList{tools}, err
}

// period reads since and until, which are the last day unless given.
func period(query url.Values, err error) (since, until time.Time, _ error) {
	filter, err := parseFilter(query, err)
	until = cmp.Or(filter.Until, time.Now())
	return cmp.Or(filter.Since, until.Add(-24*time.Hour)), until, err
}

type timeline struct {
	Buckets []analytics.Bucket `json:"buckets"`
}

const maxBuckets = 1500

func (a *API) verdicts(r *http.Request) (timeline, error) {
	query, err := readParams(r, "since", "until", "step")
	given, stepErr := duration("step", query.Get("step"))
	query.Del("step")
	since, until, err := period(query, cmp.Or(err, stepErr))
	if err != nil {
		return timeline{}, err
	}
	step := cmp.Or(time.Duration(given), time.Hour)
	if step%time.Minute != 0 || until.Sub(since)/step > maxBuckets {
		return timeline{}, badRequest(fmt.Errorf("step: give whole minutes that cut the period into at most %d parts", maxBuckets))
	}
	buckets, err := a.Store.Analytics.Timeline(r.Context(), since, until, step)
	return timeline{buckets}, err
}

type shadowList struct {
	Rules []analytics.ShadowRule `json:"rules"`
}

func (a *API) shadowed(r *http.Request) (shadowList, error) {
	since, until, err := period(readParams(r, "since", "until"))
	if err != nil {
		return shadowList{}, err
	}
	rules, err := a.Store.Analytics.ShadowRules(r.Context(), since, until)
	return shadowList{rules}, err
}

func (a *API) anomalies(r *http.Request) (anomaly.Report, error) {
	query, err := readParams(r, "window")
	if err != nil {
		return anomaly.Report{}, err
	}
	window, err := anomaly.ParseWindow(query.Get("window"))
	if err != nil {
		return anomaly.Report{}, badRequest(err)
	}
	return anomaly.Find(r.Context(), a.Store, time.Now(), window)
}

type snoozed struct {
	Until time.Time `json:"until"`
}

func (a *API) snooze(r *http.Request) (snoozed, error) {
	body, err := a.readObject(r, "kind", "caller", "tool", "for")
	if err != nil {
		return snoozed{}, err
	}
	var mute anomaly.Mute
	if json.Unmarshal(body.Bytes(), &mute) != nil || body.Get("for") == nil {
		return snoozed{}, badRequest(errors.New(`send kind, caller and tool as strings, and "for" as a duration such as "1d"`))
	}
	until, err := anomaly.Snooze(r.Context(), a.Store, mute, time.Now())
	if !errors.Is(err, store.ErrUnavailable) {
		err = badRequest(err)
	}
	return snoozed{until}, err
}
