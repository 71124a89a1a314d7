has phoenix-python || (
  python3 -c 'import ensurepip' 2> /dev/null || from_debian python3-venv
  venv="$NIGHTDESK_TOOLS/phoenix"
  python3 -m venv "$venv"
  # It imports a class that later versions of the SDK have dropped.
  "$venv/bin/pip" install -q arize-phoenix==20.26.1 opentelemetry-sdk==1.45.2
  printf '#!/bin/sh\nexec "%s" "$@"\n' "$venv/bin/python" > "$NIGHTDESK_TOOLS/bin/phoenix-python"
  chmod +x "$NIGHTDESK_TOOLS/bin/phoenix-python"
)
