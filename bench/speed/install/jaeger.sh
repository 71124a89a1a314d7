# Built as its makers release it: optimised, without cgo. `go install` refuses a module that has a replace directive.
has jaeger || (
  has go || from_conda_forge go go
  build="$NIGHTDESK_TOOLS/jaeger"
  mkdir -p "$build" && cd "$build"
  [ -f go.mod ] || go mod init peer
  go get -tool github.com/jaegertracing/jaeger/cmd/jaeger@v1.75.0
  CGO_ENABLED=0 nice go build -ldflags='-s -w' -o "$NIGHTDESK_TOOLS/bin/jaeger" github.com/jaegertracing/jaeger/cmd/jaeger
)
