has phoenix-python || (
  python3 -c 'import ensurepip' 2> /dev/null || from_debian python3-venv
  venv="$NIGHTDESK_TOOLS/phoenix"
  python3 -m venv "$venv"
  "$venv/bin/pip" install -q arize-phoenix==20.26.1
  printf '#!/bin/sh\nexec "%s" "$@"\n' "$venv/bin/python" > "$NIGHTDESK_TOOLS/bin/phoenix-python"
  chmod +x "$NIGHTDESK_TOOLS/bin/phoenix-python"
)
