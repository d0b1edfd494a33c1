package mcp

import (
	"net/http"
	"testing"
	"testing/synctest"
)

func TestASessionIsOnlyItsCallersAndItsEndpoints(t *testing.T) {
	inFakeTime(t, func(t *testing.T, f *fixture) {
		own := f.sessionClient("a")
		otherCaller, otherEndpoint := *own, *own
		otherCaller.caller, otherEndpoint.endpoint = "other", "b"
		if !own.hasSession() || otherCaller.hasSession() || otherEndpoint.hasSession() {
			t.Error("want the session to be found only as it was begun")
		}
	})
}

func TestDeleteEndsASessionAndItsChildren(t *testing.T) {
	inFakeTime(t, func(t *testing.T, f *fixture) {
		c := f.sessionClient("")
		wantProcesses(t, f.b, 1, "after initialize")
		if w := c.do(t.Context(), http.MethodDelete, "", nil); w.Code != http.StatusNoContent || c.hasSession() {
			t.Errorf("DELETE got %d, and the session must be gone", w.Code)
		}
		synctest.Wait()
		wantProcesses(t, f.b, 0, "after DELETE")
	})
}

func TestAChildThatDiesInItsAnswerIsReportedAsSuch(t *testing.T) {
	inFakeTime(t, func(t *testing.T, f *fixture) {
		f.a.diesInAnswer = true
		wantText(t, f.sessionClient("a").call("read"), "its process ended (exit status 0) in the middle of a message")
	})
}
