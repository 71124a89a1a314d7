# PostgreSQL's server. Debian keeps its programs off the PATH.
if ! has initdb || ! has postgres; then
  compgen -G '/usr/lib/postgresql/*/bin/initdb' > /dev/null || from_debian postgresql
  newest=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)
  ln -sf "$newest/initdb" "$newest/postgres" "$NIGHTDESK_TOOLS/bin/"
fi
