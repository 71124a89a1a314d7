# The ClickHouse engine, as its makers' library chdb (550 MB): neither Debian nor conda-forge has a current server.
[ -d "$NIGHTDESK_TOOLS/chdb/node_modules/chdb" ] ||
  npm install --prefix "$NIGHTDESK_TOOLS/chdb" --silent --no-audit --no-fund --ignore-scripts chdb@3.4.0
