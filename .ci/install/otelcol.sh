# Neither Debian nor conda-forge has the OpenTelemetry Collector. Optimisation is off to shorten the build.
has otelcol || (
  has go || from_conda_forge go go
  build="$NIGHTDESK_TOOLS/otelcol"
  mkdir -p "$build"
  cp test/real/collector/{go.mod,main.go} "$build"
  CGO_ENABLED=0 nice go build -C "$build" -mod=mod -gcflags='all=-N -l -dwarf=false' -ldflags='-s -w' \
    -o "$NIGHTDESK_TOOLS/bin/otelcol"
)
