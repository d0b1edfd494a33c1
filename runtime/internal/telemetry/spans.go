package telemetry

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
)

// openSpan is a span that has started. It is the zero value while telemetry is off.
type openSpan struct {
	e    *Exporter
	span trace.Span
}

func startSpan(ctx context.Context, name string, kind trace.SpanKind) (context.Context, openSpan) {
	e := from(ctx)
	if e == nil {
		return ctx, openSpan{}
	}
	ctx, span := e.tracer.Start(ctx, name, trace.WithSpanKind(kind))
	return ctx, openSpan{e, span}
}

// finish adds one to a counter and ends the span, with the same attributes on both.
func (s openSpan) finish(counter metric.Int64Counter, dims ...attribute.KeyValue) {
	counter.Add(context.Background(), 1, metric.WithAttributes(dims...))
	s.span.SetAttributes(dims...)
	s.span.End()
}

// Route is the entry point by which a request arrived.
type Route string

const (
	RouteMCP      Route = "mcp"
	RouteStdio    Route = "stdio"
	RouteEvaluate Route = "evaluate"
	RouteRelay    Route = "relay"
)

// Request is the span of one message from a client.
type Request struct{ openSpan }

// StartRequest starts a span under the first well-formed parent. The method is empty for a request that is not MCP.
func StartRequest(ctx context.Context, route Route, method string, parents ...TraceContext) (context.Context, Request) {
	if !Enabled(ctx) {
		return ctx, Request{}
	}
	ctx, s := startSpan(withRemoteParent(ctx, parents), "mcp.firewall.request", trace.SpanKindServer)
	s.span.SetAttributes(routeDim.of(string(route)))
	if method != "" {
		s.span.SetAttributes(methodDim.of(method))
	}
	return ctx, Request{s}
}

// Fail marks the request as one that the gateway could not serve. A denial by the policy is not a failure.
func (r Request) Fail() {
	if r.e != nil {
		r.span.SetStatus(codes.Error, "")
	}
}

func (r Request) End() {
	if r.e != nil {
		r.span.End()
	}
}

// Policy is the span of one decision.
type Policy struct{ openSpan }

func StartPolicy(ctx context.Context, tool string) (context.Context, Policy) {
	ctx, s := startSpan(ctx, "mcp.policy.evaluate", trace.SpanKindInternal)
	if s.e != nil {
		s.span.SetAttributes(toolName(tool))
	}
	return ctx, Policy{s}
}

// End counts the decision. The last argument is the verdict that shadow mode did not enforce, or "".
func (p Policy) End(surface, verdict, would string) {
	if p.e != nil {
		surface, would = cmp.Or(surface, "mcp"), cmp.Or(would, "none")
		p.finish(p.e.decisions, surfaceDim.of(surface), verdictDim.of(verdict), wouldDim.of(would))
	}
}

// RecordSchemaCheck reports one check of arguments against a pinned schema.
func RecordSchemaCheck(ctx context.Context, valid bool) {
	outcome := "invalid"
	if valid {
		outcome = "valid"
	}
	_, s := startSpan(ctx, "mcp.schema.validate", trace.SpanKindInternal)
	if s.e != nil {
		s.finish(s.e.validations, schemaDim.of(outcome))
	}
}

type ApprovalStep string

const (
	Issue   ApprovalStep = "issue"   // a hold or a receipt is made
	Verify  ApprovalStep = "verify"  // a receipt or a callback is checked
	Consume ApprovalStep = "consume" // an approval is used up
	Decide  ApprovalStep = "decide"  // a person approves or rejects
)

type Approval struct {
	openSpan
	step ApprovalStep
}

func StartApproval(ctx context.Context, step ApprovalStep) Approval {
	_, s := startSpan(ctx, "mcp.approval."+string(step), trace.SpanKindInternal)
	return Approval{s, step}
}

// End counts the step. The outcome is an approval's state, valid, invalid or error.
func (a Approval) End(outcome string) {
	if a.e != nil {
		a.finish(a.e.approvals, stepDim.of(string(a.step)), approvalDim.of(outcome))
	}
}

// Inspection is the span of one scan of a message from an upstream server.
type Inspection struct{ openSpan }

func StartInspection(ctx context.Context) Inspection {
	_, s := startSpan(ctx, "mcp.output.inspect", trace.SpanKindInternal)
	return Inspection{s}
}

// End counts the outcome: clean, flagged, redacted or blocked.
func (i Inspection) End(outcome string) {
	if i.e != nil {
		i.finish(i.e.inspections, outputDim.of(outcome))
	}
}

type Transport string

const (
	HTTP  Transport = "http"
	Stdio Transport = "stdio"
	LLM   Transport = "llm"
)

// Dispatch is the span of one exchange with an upstream.
type Dispatch struct {
	openSpan
	transport Transport
	start     time.Time
}

// StartDispatch starts the span. Pass the returned context to [Outgoing] to get the trace context for the message.
func StartDispatch(ctx context.Context, transport Transport) (context.Context, Dispatch) {
	ctx, s := startSpan(ctx, "mcp.upstream.dispatch", trace.SpanKindClient)
	return ctx, Dispatch{s, transport, time.Now()}
}

// End records the duration, and the kind of error. It never exports the error's text.
func (d Dispatch) End(err error) {
	if d.e == nil {
		return
	}
	outcome, status := "error", codes.Error
	switch {
	case err == nil:
		outcome, status = "ok", codes.Unset
	case errors.Is(err, context.Canceled):
		outcome, status = "cancelled", codes.Unset
	case errors.Is(err, context.DeadlineExceeded):
		outcome = "timeout"
	}
	d.span.SetStatus(status, "")
	dims := []attribute.KeyValue{transportDim.of(string(d.transport)), dispatchDim.of(outcome)}
	d.e.upstream.Record(context.Background(), time.Since(d.start).Seconds(), metric.WithAttributes(dims...))
	d.span.SetAttributes(dims...)
	d.span.End()
}
