"""Makes one of each signal, and leaves where they go to the SDK's defaults."""

from opentelemetry import _logs, metrics, trace

with trace.get_tracer("shop").start_as_current_span("checkout", kind=trace.SpanKind.SERVER):
    metrics.get_meter("shop").create_histogram("basket").record(42)
    _logs.get_logger("shop").emit(body="order placed")
