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

// step is an open span; the zero step belongs to telemetry that is off.
type step struct {
	e    *Exporter
	span trace.Span
}

func begin(ctx context.Context, name string, kind trace.SpanKind) (context.Context, step) {
	e := from(ctx)
	if e == nil {
		return ctx, step{}
	}
	ctx, span := e.tracer.Start(ctx, name, trace.WithSpanKind(kind))
	return ctx, step{e, span}
}

func (s step) finish(counter metric.Int64Counter, dims ...attribute.KeyValue) {
	counter.Add(context.Background(), 1, metric.WithAttributes(dims...))
	s.span.SetAttributes(dims...)
	s.span.End()
}

// Route is the way a request came in.
type Route string

// The routes.
const (
	RouteMCP      Route = "mcp"
	RouteStdio    Route = "stdio"
	RouteEvaluate Route = "evaluate"
	RouteRelay    Route = "relay"
)

// Request is the span of one message from a client.
type Request struct{ step }

// StartRequest opens mcp.firewall.request under the first well-formed parent.
// The method is empty for what is not MCP.
func StartRequest(ctx context.Context, route Route, method string, parents ...W3C) (context.Context, Request) {
	if !On(ctx) {
		return ctx, Request{}
	}
	ctx, s := begin(adopt(ctx, parents), "mcp.firewall.request", trace.SpanKindServer)
	s.span.SetAttributes(routeDim.of(string(route)))
	if method != "" {
		s.span.SetAttributes(methodDim.of(method))
	}
	return ctx, Request{s}
}

// Fail marks the request as one that the gateway could not serve. A refusal by
// policy is not a failure.
func (r Request) Fail() {
	if r.e != nil {
		r.span.SetStatus(codes.Error, "")
	}
}

// End closes the span.
func (r Request) End() {
	if r.e != nil {
		r.span.End()
	}
}

// Policy is the span of one decision.
type Policy struct{ step }

// StartPolicy opens mcp.policy.evaluate.
func StartPolicy(ctx context.Context, tool string) (context.Context, Policy) {
	ctx, s := begin(ctx, "mcp.policy.evaluate", trace.SpanKindInternal)
	if s.e != nil {
		s.span.SetAttributes(toolName(tool))
	}
	return ctx, Policy{s}
}

// End counts the decision. Would is empty outside shadow mode.
func (p Policy) End(surface, verdict, would string) {
	if p.e != nil {
		p.finish(p.e.decisions, surfaceDim.of(cmp.Or(surface, "mcp")), verdictDim.of(verdict), wouldDim.of(cmp.Or(would, "none")))
	}
}

// Schema is the span of one check of arguments against a pinned schema.
type Schema struct{ step }

// StartSchema opens mcp.schema.validate.
func StartSchema(ctx context.Context) Schema {
	_, s := begin(ctx, "mcp.schema.validate", trace.SpanKindInternal)
	return Schema{s}
}

// End counts the validation.
func (s Schema) End(valid bool) {
	if s.e == nil {
		return
	}
	outcome := "invalid"
	if valid {
		outcome = "valid"
	}
	s.finish(s.e.validations, schemaDim.of(outcome))
}

// ApprovalStep is what is done with an approval.
type ApprovalStep string

// The steps.
const (
	Issue   ApprovalStep = "issue"   // a hold or a receipt is made
	Verify  ApprovalStep = "verify"  // a receipt or a callback is checked
	Consume ApprovalStep = "consume" // an approval is spent
	Decide  ApprovalStep = "decide"  // a person approves or rejects
)

// Approval is the span of one step.
type Approval struct {
	step
	what ApprovalStep
}

// StartApproval opens mcp.approval.STEP.
func StartApproval(ctx context.Context, what ApprovalStep) Approval {
	if !On(ctx) {
		return Approval{}
	}
	_, s := begin(ctx, "mcp.approval."+stepDim.of(string(what)).Value.AsString(), trace.SpanKindInternal)
	return Approval{s, what}
}

// End counts the step. The outcome is an approval's state, valid, invalid or error.
func (a Approval) End(outcome string) {
	if a.e != nil {
		a.finish(a.e.approvals, stepDim.of(string(a.what)), approvalDim.of(outcome))
	}
}

// Inspection is the span of one look at an upstream's message.
type Inspection struct{ step }

// StartInspection opens mcp.output.inspect.
func StartInspection(ctx context.Context) Inspection {
	_, s := begin(ctx, "mcp.output.inspect", trace.SpanKindInternal)
	return Inspection{s}
}

// End counts the outcome: clean, flagged, redacted or blocked.
func (i Inspection) End(outcome string) {
	if i.e != nil {
		i.finish(i.e.inspections, outputDim.of(outcome))
	}
}

// Transport is how an upstream is reached.
type Transport string

// The transports.
const (
	HTTP  Transport = "http"
	Stdio Transport = "stdio"
	LLM   Transport = "llm"
)

// Dispatch is the span of one exchange with an upstream.
type Dispatch struct {
	step
	transport Transport
	start     time.Time
}

// StartDispatch opens mcp.upstream.dispatch. Send Outgoing of the returned
// context with the message.
func StartDispatch(ctx context.Context, transport Transport) (context.Context, Dispatch) {
	ctx, s := begin(ctx, "mcp.upstream.dispatch", trace.SpanKindClient)
	if s.e == nil {
		return ctx, Dispatch{}
	}
	return ctx, Dispatch{s, transport, time.Now()}
}

// End records the duration. Of err only the kind is kept, never the text.
func (d Dispatch) End(err error) {
	if d.e == nil {
		return
	}
	outcome := "error"
	switch {
	case err == nil:
		outcome = "ok"
	case errors.Is(err, context.Canceled):
		outcome = "cancelled"
	case errors.Is(err, context.DeadlineExceeded):
		outcome = "timeout"
	}
	if outcome == "error" || outcome == "timeout" {
		d.span.SetStatus(codes.Error, "")
	}
	dims := []attribute.KeyValue{transportDim.of(string(d.transport)), dispatchDim.of(outcome)}
	d.e.upstream.Record(context.Background(), time.Since(d.start).Seconds(), metric.WithAttributes(dims...))
	d.span.SetAttributes(dims...)
	d.span.End()
}
