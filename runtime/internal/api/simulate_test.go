package api

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
)

func TestOneSimulationRunsAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &API{Engine: func() *engine.Engine { return nil }}
		a.Simulate = func(ctx context.Context, _ *engine.Engine, level lang.Level, _ *store.Store) (jsontext.Value, error) {
			if level == lang.Tight {
				<-ctx.Done()
			}
			return jsontext.Value(`{}`), ctx.Err()
		}
		a.Routes()
		get := func(ctx context.Context, level string) *httptest.ResponseRecorder {
			w := httptest.NewRecorder()
			a.simulate(w, httptest.NewRequestWithContext(ctx, "GET", "/v1/simulate?level="+level, nil))
			return w
		}
		endless, leave := context.WithCancel(t.Context())
		go get(endless, "tight")
		synctest.Wait()
		if w := get(t.Context(), "balanced"); w.Code != http.StatusTooManyRequests || w.Header().Get("Retry-After") == "" {
			t.Errorf("beside another simulation: %d %s", w.Code, w.Body)
		}
		leave()
		if w := get(t.Context(), "balanced"); w.Code != http.StatusOK {
			t.Errorf("after its client has left: %d %s", w.Code, w.Body)
		}
	})
}
