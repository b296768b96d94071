"""Exporting the spans of a long-running command, as OpenTelemetry's standard variables direct."""

import logging
import os


def export_spans() -> None:
    """Send spans over OTLP/HTTP if the environment names an endpoint."""
    if not (os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT") or os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")):
        return
    try:
        from opentelemetry import trace
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ModuleNotFoundError:
        # A cluster may set the variable for every program, so this is no reason to stop.
        logging.getLogger(__name__).warning("No spans are sent: pip install 'memory-ledger[telemetry]'")
        return
    # A launcher such as opentelemetry-instrument has made its own choices.
    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        os.environ.setdefault("OTEL_SERVICE_NAME", "memory-ledger")
        provider = TracerProvider()
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        trace.set_tracer_provider(provider)
