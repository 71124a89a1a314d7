import { Plug } from "lucide-react";
import type { ReactNode } from "react";
import { Copyable } from "../ui/controls.tsx";
import { Card, Working } from "../ui/layout.tsx";

export function Connect(): ReactNode {
  const { origin } = window.location;
  return (
    <Card title="Connect a service" icon={Plug}>
      <p>Nightdesk reads OpenTelemetry traces, metrics and logs. Start an instrumented service with these variables:</p>
      <Copyable
        text={`export OTEL_EXPORTER_OTLP_ENDPOINT=${origin}\nexport OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf\nexport OTEL_SERVICE_NAME=my-service`}
      />
      <p>Or add this exporter to the pipelines of an OpenTelemetry Collector:</p>
      <Copyable text={`exporters:\n  otlphttp/nightdesk:\n    endpoint: ${origin}`} />
      <p className="muted">
        When Nightdesk listens beyond loopback, senders also need a token, in the header{" "}
        <code>Authorization: Bearer TOKEN</code>. To look around first, run <code>nightdesk demo</code>.
      </p>
      <Working>Listening. This page changes when the first span arrives.</Working>
    </Card>
  );
}
