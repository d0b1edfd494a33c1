// Package telemetry reports the gateway's spans and metrics over OTLP.
//
// Start at [Open], then read spans.go. An [Exporter] is carried in the context, and without one every function returns
// at once. No function takes a call's arguments, a body or an identity. Attribute values come from fixed sets
// (see dimension), except for a tool's name, which goes to spans only.
package telemetry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/metric"
	metricnoop "go.opentelemetry.io/otel/metric/noop"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	tracenoop "go.opentelemetry.io/otel/trace/noop"
)

const scope = "mcpfw"

// Exporter has the tracer and the metric instruments. A nil Exporter means that telemetry is off.
type Exporter struct {
	tracer      trace.Tracer
	decisions   metric.Int64Counter
	validations metric.Int64Counter
	approvals   metric.Int64Counter
	inspections metric.Int64Counter
	upstream    metric.Float64Histogram
	shutdowns   []func(context.Context) error
}

// Open configures export from the OTEL_* variables. It returns nil if they name no endpoint.
func Open(ctx context.Context, version string, log *slog.Logger) (*Exporter, error) {
	traces, tracesErr := isEnabled("TRACES")
	metrics, metricsErr := isEnabled("METRICS")
	if err := cmp.Or(tracesErr, metricsErr); err != nil || !traces && !metrics {
		return nil, err
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("telemetry was not exported", "error", err) }))
	res, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "mcpfw"), attribute.String("service.version", version)),
		resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("reading OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	e := &Exporter{tracer: tracenoop.Tracer{}}
	if traces {
		out, err := otlptracehttp.New(ctx)
		if err != nil {
			return nil, fmt.Errorf("starting the trace exporter: %w", err)
		}
		provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(out), sdktrace.WithResource(res))
		e.tracer, e.shutdowns = provider.Tracer(scope), append(e.shutdowns, provider.Shutdown)
	}
	var meter metric.Meter = metricnoop.Meter{}
	if metrics {
		out, err := otlpmetrichttp.New(ctx)
		if err != nil {
			return nil, fmt.Errorf("starting the metric exporter: %w", err)
		}
		reader := sdkmetric.NewPeriodicReader(out)
		provider := sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader), sdkmetric.WithResource(res))
		meter, e.shutdowns = provider.Meter(scope), append(e.shutdowns, provider.Shutdown)
	}
	return e, e.createInstruments(meter)
}

// isEnabled reports whether the environment turns on one OpenTelemetry signal: "TRACES" or "METRICS".
func isEnabled(signal string) (bool, error) {
	setting := func(name string) string {
		return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_"+signal+"_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	if setting("ENDPOINT") == "" || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") ||
		strings.EqualFold(os.Getenv("OTEL_"+signal+"_EXPORTER"), "none") {
		return false, nil
	}
	if strings.EqualFold(setting("PROTOCOL"), "grpc") {
		return false, errors.New("starting telemetry: OTLP over gRPC is not supported; " +
			"set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf and use the collector's HTTP port, usually 4318")
	}
	// With a bad URL the library would start, and export nothing. The error omits the URL, which may contain a password.
	u, err := url.Parse(strings.TrimSpace(setting("ENDPOINT")))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return false, errors.New("starting telemetry: the OTLP endpoint is not an http:// or https:// URL; " +
			"write it as http://collector:4318")
	}
	return true, nil
}

func (e *Exporter) createInstruments(m metric.Meter) error {
	var errs []error
	counter := func(name, about string) metric.Int64Counter {
		c, err := m.Int64Counter(name, metric.WithDescription(about))
		errs = append(errs, err)
		return c
	}
	e.decisions = counter("mcp.firewall.policy.decisions", "Calls judged.")
	e.validations = counter("mcp.firewall.schema.validations", "Arguments checked against a pinned schema.")
	e.approvals = counter("mcp.firewall.approval.events", "Steps in the life of approvals.")
	e.inspections = counter("mcp.firewall.output.inspections", "Upstream messages inspected.")
	var err error
	e.upstream, err = m.Float64Histogram("mcp.firewall.upstream.duration", metric.WithUnit("s"),
		metric.WithDescription("Time from dispatch to an upstream's last answer."),
		metric.WithExplicitBucketBoundaries(.001, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300))
	return errors.Join(append(errs, err)...)
}

// Close exports the spans and metrics that are still buffered.
func (e *Exporter) Close(ctx context.Context) error {
	if e == nil {
		return nil
	}
	var errs []error
	for _, shutdown := range e.shutdowns {
		errs = append(errs, shutdown(ctx))
	}
	return errors.Join(errs...)
}

type exporterKey struct{}

// With returns a context whose work is reported to e.
func With(ctx context.Context, e *Exporter) context.Context {
	if e == nil {
		return ctx
	}
	return context.WithValue(ctx, exporterKey{}, e)
}

func from(ctx context.Context) *Exporter {
	e, _ := ctx.Value(exporterKey{}).(*Exporter)
	return e
}

func Enabled(ctx context.Context) bool { return from(ctx) != nil }
