package telemetry

import (
	"net/http"
	"testing"

	"go.opentelemetry.io/otel/trace"
)

func TestAStateOnSeveralLinesIsKeptWhole(t *testing.T) {
	h := http.Header{"Traceparent": {"00-11111111111111111111111111111111-2222222222222222-01"}, "Tracestate": {"a=1", "b=2"}}
	ctx := withRemoteParent(t.Context(), []TraceContext{FromHeader(h)})
	if got := trace.SpanContextFromContext(ctx).TraceState().String(); got != "a=1,b=2" {
		t.Errorf("the state is %q", got)
	}
}

func TestAnEndpointMustBeAURL(t *testing.T) {
	for _, name := range []string{
		"OTEL_SDK_DISABLED", "OTEL_TRACES_EXPORTER", "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL",
	} {
		t.Setenv(name, "")
	}
	for endpoint, good := range map[string]bool{
		"http://collector:4318": true, "HTTPS://collector/": true, "collector:4318": false, "127.0.0.1:4318": false,
	} {
		t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", endpoint)
		if on, err := isEnabled("TRACES"); on != good || (err == nil) != good {
			t.Errorf("%s: %t, %v", endpoint, on, err)
		}
	}
}
