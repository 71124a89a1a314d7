# What lints, type-checks and tests clients/python, with Google's ADK. The package itself runs from its folder.
has nightdesk-python || (
  python3 -c 'import ensurepip' 2> /dev/null || from_debian python3-venv
  venv="$NIGHTDESK_TOOLS/python-client"
  python3 -m venv "$venv"
  "$venv/bin/pip" install -q --no-compile google-adk==2.17.1 httpx==0.29.0 mypy==2.5.0 pytest==9.2.0 ruff==0.17.8 \
    opentelemetry-exporter-otlp-proto-http==1.45.2
  # A link would lead Python out of its environment.
  printf '#!/bin/sh\nexec "%s" "$@"\n' "$venv/bin/python" > "$NIGHTDESK_TOOLS/bin/nightdesk-python"
  chmod +x "$NIGHTDESK_TOOLS/bin/nightdesk-python"
)
