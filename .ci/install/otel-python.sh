# OpenTelemetry's Python SDK, and the launcher that sets it up from its defaults.
has opentelemetry-instrument || (
  python3 -c 'import ensurepip' 2> /dev/null || from_debian python3-venv
  venv="$NIGHTDESK_TOOLS/otel-python"
  python3 -m venv "$venv"
  "$venv/bin/pip" install -q opentelemetry-distro==0.67b2 opentelemetry-exporter-otlp==1.46.2
  ln -sf "$venv/bin/opentelemetry-instrument" "$NIGHTDESK_TOOLS/bin/"
)
