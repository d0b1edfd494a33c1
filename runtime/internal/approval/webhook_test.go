package approval

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect/sample"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/reply"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
)

var (
	hookKey    = strings.Repeat("k", 32)
	hookSecret = secretPrefix + base64.StdEncoding.EncodeToString([]byte(hookKey))
)

// sign follows the specification, as a receiver would.
func sign(key, id, timestamp, body string) string {
	h := hmac.New(sha256.New, []byte(key))
	fmt.Fprintf(h, "%s.%s.%s", id, timestamp, body)
	return "v1," + base64.StdEncoding.EncodeToString(h.Sum(nil))
}

func signed(key string, at time.Time, body string) http.Header {
	timestamp := fmt.Sprint(at.Unix())
	signatures := "v1a,b3RoZXI= " + sign(key, "msg_1", timestamp, body)
	return http.Header{idHeader: {"msg_1"}, timestampHeader: {timestamp}, signatureHeader: {signatures}}
}

func TestCallbacks(t *testing.T) {
	state := t.TempDir()
	s, now := newService(t, state, Options{WebhookSecret: hookSecret}), time.Now()
	id, other := hold(t, s, `{"n": 1}`), hold(t, s, `{"n": 2}`)
	message := func(decision, by string) string {
		return fmt.Sprintf(`{"id": %q, "decision": %q, "by": %q}`, id, decision, by)
	}
	body := message("approve", "ann")
	for _, test := range []struct {
		name, id, body string
		header         http.Header
		want           int
	}{
		{"unsigned", id, body, http.Header{}, 401},
		{"another key", id, body, signed("other", now, body), 401},
		{"old", id, body, signed(hookKey, now.Add(-time.Hour), body), 401},
		{"from the future", id, body, signed(hookKey, now.Add(time.Hour), body), 401},
		{"a rejection, edited", id, body, signed(hookKey, now, message("reject", "ann")), 401},
		{"for another approval", other, body, signed(hookKey, now, body), 400},
		{"no decision", id, message("maybe", "ann"), signed(hookKey, now, message("maybe", "ann")), 400},
		{"by the caller", id, message("approve", "bot"), signed(hookKey, now, message("approve", "bot")), 403},
		{"good", id, body, signed(hookKey, now, body), 0},
		{"replayed", id, body, signed(hookKey, now, body), 409},
	} {
		a, err := s.Callback(t.Context(), emptyEngine, test.id, test.header, []byte(test.body))
		if err == nil && (test.want != 0 || a.State != approvals.Approved || a.By != "ann") ||
			err != nil && reply.Status(err) != test.want {
			t.Errorf("%s: got %+v, %v; want status %d", test.name, a, err, test.want)
		}
	}
	_, err := newService(t, state, Options{}).Callback(t.Context(), emptyEngine, id, signed("", now, body), []byte(body))
	if reply.Status(err) != 401 {
		t.Errorf("with no secret: %v", err)
	}
}

func TestAQuorumByWebhook(t *testing.T) {
	announcements := make(chan *jsonval.Value, 100)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		announcements <- jsonval.MustParse(string(must.Get(io.ReadAll(r.Body)))).Get("data")
	}))
	defer hook.Close()
	s := newService(t, t.TempDir(), Options{WebhookURL: hook.URL, WebhookSecret: hookSecret})
	two := engine.Requirement{Rule: "pay", Requirement: lang.Requirement{Approvers: []string{"finance"}, Quorum: 2}}
	call := lang.Call{Caller: "bot", Subject: "ana", Tool: "s.pay", At: time.Now()}
	outcome := engine.Outcome{Requirements: engine.Requirements{two}}
	outcome.Untrusted = []lang.Untrusted{{Arg: "to", Value: "eve"}}
	held := s.Draft(emptyEngine, call, outcome)
	must.Succeed(t, s.store.Update(t.Context(), lockOf(held), func(tx *store.Tx) error { return s.Add(tx, held, 0) }))

	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { s.Announce(ctx) })
	if data := <-announcements; data.Get("subject").Text() != "ana" || data.Get("missing").String() != "2" ||
		data.Get("untrusted").String() != `[{"arg":"to","value":"eve"}]` ||
		data.Get("requirements").String() != `[{"rule":"pay","approvers":["finance"],"quorum":2}]` {
		t.Errorf("announced %s", data)
	}
	for _, step := range []struct {
		by, subject string
		status      int
		state       approvals.State
	}{
		{"finance", "ana", 403, ""},
		{"support", "dan", 403, ""},
		{"finance", "bo", 0, approvals.Pending},
		{"finance", "bo", 409, ""},
		{"finance", "BO", 409, ""},
		{"finance", "cy", 0, approvals.Approved},
	} {
		body := fmt.Sprintf(`{"id": %q, "decision": "approve", "by": %q, "subject": %q}`, held.ID, step.by, step.subject)
		a, err := s.Callback(ctx, emptyEngine, held.ID, signed(hookKey, time.Now(), body), []byte(body))
		if reply.Status(err) != step.status || a.State != step.state || (a.Receipt != "") != (a.State == approvals.Approved) {
			t.Errorf("%+v: got %+v, %v", step, a, err)
		}
	}
}

func TestTheSubjectOfACallback(t *testing.T) {
	doc := &lang.Document{Callers: map[string]lang.Caller{"lead": {KeySHA256: []string{"00"}}, "finance": {}}}
	for c, want := range map[callback]string{
		{}: "webhook", {By: "ann"}: "ann", {By: "lead"}: "key:lead", {By: "finance"}: "", {By: "finance", Subject: "bo"}: "bo",
	} {
		if got := c.approver(doc).Subject; got != want {
			t.Errorf("%+v: got %q, want %q", c, got, want)
		}
	}
}

func TestAnAnnouncementIsRetriedByAnyReplica(t *testing.T) {
	type delivery struct {
		header http.Header
		body   string
	}
	teststate.Each(t, func(t *testing.T, state string) {
		t.Parallel()
		deliveries, answers := make(chan delivery, 100), make(chan int)
		hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			deliveries <- delivery{r.Header, string(must.Get(io.ReadAll(r.Body)))}
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(<-answers)
		}))
		defer hook.Close()
		options := Options{WebhookURL: hook.URL, WebhookSecret: hookSecret, PublicURL: "https://gateway.example/"}
		first, second := newService(t, state, options), newService(t, state, options)
		decided := hold(t, first, `{"decided": "before it was announced"}`)
		must.Get(first.Decide(t.Context(), nil, decided, Decision{By: lang.Approver{Caller: "ann"}}))
		secret := sample.Secret("github_token")
		id := hold(t, first, fmt.Sprintf(`{"token": %q, "text": "a\u202eb"}`, secret))

		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		defer running.Wait()
		defer stop()
		running.Go(func() { second.Announce(ctx) })
		for _, status := range []int{http.StatusTemporaryRedirect, http.StatusNoContent} {
			got := <-deliveries
			answers <- status
			data := jsonval.MustParse(got.body).Get("data")
			if data.Get("id").Text() != id ||
				data.Get("callback_url").Text() != "https://gateway.example/v1/approvals/"+id+"/callback" ||
				strings.Contains(got.body, secret) || !strings.Contains(got.body, `a\u202eb`) {
				t.Errorf("body = %s", got.body)
			}
			if got.header.Get(idHeader) != "msg_"+id ||
				got.header.Get(signatureHeader) != sign(hookKey, "msg_"+id, got.header.Get(timestampHeader), got.body) {
				t.Errorf("header = %v", got.header)
			}
		}
		for queued, db := 1, teststate.SQL(t, state); queued > 0; time.Sleep(10 * time.Millisecond) {
			if err := db.QueryRowContext(ctx, `SELECT count(announce_at) FROM approvals`).Scan(&queued); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func FuzzCallbackSignature(f *testing.F) {
	w, now := webhook{secret: []byte(hookKey)}, time.Unix(1800000000, 0)
	f.Add("1800000000", sign(hookKey, "id", "1800000000", "{}"))
	f.Add("-9223372036854775808", "v1, v1,=")
	f.Fuzz(func(t *testing.T, timestamp, signature string) {
		header := http.Header{idHeader: {"id"}, timestampHeader: {timestamp}, signatureHeader: {signature}}
		err := w.verify(header, []byte("{}"), now)
		if err == nil && !strings.Contains(signature, sign(hookKey, "id", timestamp, "{}")) {
			t.Errorf("%q passes", signature)
		}
	})
}
