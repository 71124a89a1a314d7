import protobuf from "protobufjs";

/** OTLP's messages for protobufjs's general codec, which shares nothing with Nightdesk's own reader. */
export const { root } = protobuf.parse(`
  syntax = "proto3";
  message Any { oneof value {
    string stringValue = 1; bool boolValue = 2; int64 intValue = 3; double doubleValue = 4;
    List arrayValue = 5; Pairs kvlistValue = 6; bytes bytesValue = 7; } }
  message List { repeated Any values = 1; }
  message Pairs { repeated Pair values = 1; }
  message Pair { string key = 1; Any value = 2; }
  message Resource { repeated Pair attributes = 1; }
  message Scope { string name = 1; string version = 2; repeated Pair attributes = 3; }

  message traces { repeated ResourceSpans resourceSpans = 1; }
  message ResourceSpans { Resource resource = 1; repeated ScopeSpans scopeSpans = 2; string schemaUrl = 3; }
  message ScopeSpans { Scope scope = 1; repeated Span spans = 2; }
  message Span {
    bytes traceId = 1; bytes spanId = 2; string traceState = 3; bytes parentSpanId = 4; string name = 5;
    int32 kind = 6; fixed64 startTimeUnixNano = 7; fixed64 endTimeUnixNano = 8; repeated Pair attributes = 9;
    repeated Event events = 11; SpanStatus status = 15; fixed32 flags = 16; }
  message Event { fixed64 timeUnixNano = 1; string name = 2; repeated Pair attributes = 3; }
  message SpanStatus { string message = 2; int32 code = 3; }

  message logs { repeated ResourceLogs resourceLogs = 1; }
  message ResourceLogs { Resource resource = 1; repeated ScopeLogs scopeLogs = 2; }
  message ScopeLogs { Scope scope = 1; repeated Log logRecords = 2; }
  message Log {
    fixed64 timeUnixNano = 1; int32 severityNumber = 2; string severityText = 3; Any body = 5;
    repeated Pair attributes = 6; bytes traceId = 9; bytes spanId = 10; fixed64 observedTimeUnixNano = 11;
    string eventName = 12; }

  message metrics { repeated ResourceMetrics resourceMetrics = 1; }
  message ResourceMetrics { Resource resource = 1; repeated ScopeMetrics scopeMetrics = 2; }
  message ScopeMetrics { Scope scope = 1; repeated Metric metrics = 2; }
  message Metric {
    string name = 1; string description = 2; string unit = 3; Numbers gauge = 5; Numbers sum = 7;
    Histogram histogram = 9; Exponential exponentialHistogram = 10; Summary summary = 11; }
  message Numbers { repeated NumberPoint dataPoints = 1; int32 aggregationTemporality = 2; bool isMonotonic = 3; }
  message Histogram { repeated HistogramPoint dataPoints = 1; int32 aggregationTemporality = 2; }
  message Exponential { repeated ExponentialPoint dataPoints = 1; int32 aggregationTemporality = 2; }
  message Summary { repeated SummaryPoint dataPoints = 1; }
  message NumberPoint {
    fixed64 startTimeUnixNano = 2; fixed64 timeUnixNano = 3; oneof value { double asDouble = 4; sfixed64 asInt = 6; }
    repeated Pair attributes = 7; uint32 flags = 8; }
  message HistogramPoint {
    fixed64 startTimeUnixNano = 2; fixed64 timeUnixNano = 3; fixed64 count = 4; optional double sum = 5;
    repeated fixed64 bucketCounts = 6; repeated double explicitBounds = 7 [packed = false];
    repeated Pair attributes = 9; uint32 flags = 10; }
  message ExponentialPoint {
    repeated Pair attributes = 1; fixed64 startTimeUnixNano = 2; fixed64 timeUnixNano = 3; fixed64 count = 4;
    optional double sum = 5; sint32 scale = 6; fixed64 zeroCount = 7; Buckets positive = 8; Buckets negative = 9;
    uint32 flags = 10; double zeroThreshold = 14; }
  message Buckets { sint32 offset = 1; repeated uint64 bucketCounts = 2; }
  message SummaryPoint {
    fixed64 startTimeUnixNano = 2; fixed64 timeUnixNano = 3; fixed64 count = 4; double sum = 5;
    repeated Pair attributes = 7; uint32 flags = 8; }

  message Response { Partial partialSuccess = 1; }
  message Partial { int64 rejected = 1; string errorMessage = 2; }
  message Status { int32 code = 1; string message = 2; repeated Detail details = 3; }
  message Detail { string typeUrl = 1; RetryInfo value = 2; }
  message RetryInfo { Duration retryDelay = 1; }
  message Duration { int64 seconds = 1; }
`);
