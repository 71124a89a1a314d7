import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { formatDuration } from "../../../src/core/format.ts";
import type { JsonObject } from "../../../src/core/json.ts";
import { MINUTE, toInstant } from "../../../src/core/time.ts";
import { type Timed, waterfall } from "../../../src/reports/display/waterfall.ts";
import type { Span } from "../../../src/sources/source.ts";
import { FIXED } from "../api/cache.ts";
import { read } from "../api/queries.ts";
import { Badge } from "../ui/badges.tsx";
import { Loaded } from "../ui/layout.tsx";
import { Time } from "../ui/time.tsx";

const MAX_INDENT = 8;
const TRACE_MARGIN_MS = 10 * MINUTE;

/** One whole trace, or sample spans that each unfold into theirs. */
export function Traces({ spans, input }: { spans: readonly Span[]; input: JsonObject }): ReactNode {
  if (input.traceId) return <Waterfall spans={spans} />;
  return (
    <div>
      {spans.map((span, index) => (
        <Sample key={span.traceId + span.spanId} span={span} first={index === 0} />
      ))}
    </div>
  );
}

function Sample({ span, first }: { span: Span; first: boolean }): ReactNode {
  const [open, setOpen] = useState(first);
  const from = toInstant(span.start - TRACE_MARGIN_MS);
  const to = toInstant(span.start + span.durationMs + TRACE_MARGIN_MS);
  const trace = useQuery({
    queryKey: [FIXED, "trace", span.traceId],
    queryFn: () => read("spans", { from, to, traceId: span.traceId, order: "oldest", limit: 500 }),
    enabled: open,
  });
  return (
    <details className="sample" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <Time at={span.start} /> · {span.name} · {formatDuration(span.durationMs)}{" "}
        {span.failed && <Badge text="Failed" tone="bad" />}
      </summary>
      {open && (
        <Loaded query={trace}>
          {({ items, truncated }) => (
            <>
              <Waterfall spans={items.length > 0 ? items : [span]} />
              {items.length === 0 && <p className="small muted">The rest of this trace is no longer stored.</p>}
              {truncated && <p className="small muted">Only the trace's first {items.length} spans are shown.</p>}
            </>
          )}
        </Loaded>
      )}
    </details>
  );
}

/** `subject` is the bold part of its label, and `name` the rest. */
export type Bar = Timed & Pick<Span, "subject" | "name" | "failed" | "error">;

export function Waterfall({ spans }: { spans: readonly Bar[] }): ReactNode {
  return (
    <ol className="waterfall" aria-label="Trace waterfall">
      {waterfall(spans).map(({ span, depth, offset, width }) => (
        <li key={span.spanId} data-tone={span.failed ? "bad" : "accent"}>
          <span style={{ paddingLeft: Math.min(depth, MAX_INDENT) * 12 }}>
            <strong>{span.subject}</strong> <span className="muted">{span.name}</span>
            {span.failed && <span className="toned"> {span.error || "failed"}</span>}
          </span>
          <span className="track">
            <span style={{ marginLeft: `${offset * 100}%`, width: `${width * 100}%` }} />
          </span>
          <span className="figure">{formatDuration(span.durationMs)}</span>
        </li>
      ))}
    </ol>
  );
}
