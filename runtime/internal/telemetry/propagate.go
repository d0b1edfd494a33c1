package telemetry

import (
	"context"
	"net/http"
	"strings"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// TraceContext is a trace context, from headers or _meta. It leaves out baggage, which is free text from the caller.
type TraceContext struct{ Traceparent, Tracestate string }

// FromHeader reads the trace context of a request. The Tracestate header may be repeated.
func FromHeader(h http.Header) TraceContext {
	return TraceContext{h.Get("Traceparent"), strings.Join(h["Tracestate"], ",")}
}

func (w TraceContext) SetHeader(h http.Header) {
	if w.Traceparent != "" {
		h.Set("Traceparent", w.Traceparent)
	}
	if w.Tracestate != "" {
		h.Set("Tracestate", w.Tracestate)
	}
}

// Outgoing returns the trace context to send upstream. It is empty while telemetry is off.
func Outgoing(ctx context.Context) TraceContext {
	if !Enabled(ctx) {
		return TraceContext{}
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return TraceContext{carrier["traceparent"], carrier["tracestate"]}
}

// withRemoteParent makes the first well-formed candidate the parent of ctx's next span.
func withRemoteParent(ctx context.Context, candidates []TraceContext) context.Context {
	for _, w := range candidates {
		carrier := propagation.MapCarrier{"traceparent": w.Traceparent, "tracestate": w.Tracestate}
		if next := (propagation.TraceContext{}).Extract(ctx, carrier); trace.SpanContextFromContext(next).IsRemote() {
			return next
		}
	}
	return ctx
}
