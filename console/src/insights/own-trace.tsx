import "../evidence/evidence.css";
import type { ReactNode } from "react";
import type { OwnSpan } from "../../../src/observe/records.ts";
import { useOwnTrace } from "../api/queries.ts";
import { type Bar, Waterfall } from "../evidence/traces.tsx";
import { Copyable, Select } from "../ui/controls.tsx";
import { Loaded } from "../ui/layout.tsx";
import { formatClock } from "../ui/time.tsx";
import { useUrlState } from "../ui/url.ts";
import { traceDql } from "./dql.ts";

/** The attributes that say what came of a span. */
const TELLING = /\.(verdict|outcome|status|resolution|trigger)$|^(tool|diagnosis)\.subject$/;

export function OwnTrace({ id }: { id: string }): ReactNode {
  return (
    <Loaded query={useOwnTrace(id)}>
      {(trace) =>
        trace.items.length > 0 ? (
          <>
            <Scales spans={trace.items} />
            <h3 className="eyebrow ruled">In Dynatrace, once exported</h3>
            <Copyable text={traceDql(trace)} />
          </>
        ) : (
          <p className="muted">A span shows when it ends, and none has yet.</p>
        )
      }
    </Loaded>
  );
}

function barOf({ spanId, parentId = "", name, start, end, error, attributes }: OwnSpan): Bar {
  const told = Object.entries(attributes).flatMap(([key, value]) => (TELLING.test(key) && value ? value : []));
  const label = { subject: name, name: told.join(" · "), failed: error !== undefined, error: error ?? "" };
  return { spanId, parentId, start, durationMs: end - start, ...label };
}

function below(parent: OwnSpan, spans: readonly OwnSpan[]): OwnSpan[] {
  return spans.filter(({ parentId }) => parentId === parent.spanId).flatMap((child) => [child, ...below(child, spans)]);
}

/** An investigation takes moments and an incident minutes, so each is drawn at its own scale. */
function Scales({ spans }: { spans: readonly OwnSpan[] }): ReactNode {
  const [chosen, choose] = useUrlState("investigation");
  const rounds = spans.filter(({ name }) => name === "investigation");
  const inner = new Set(rounds.flatMap((round) => below(round, spans)));
  const shown =
    rounds.find(({ spanId }) => spanId === chosen) ??
    rounds.findLast(({ attributes }) => attributes["investigation.trigger"] === "review") ??
    rounds[0];
  const titles = rounds.map((round) => [round.spanId, `${formatClock(round.start)} · ${barOf(round).name}`]);
  return (
    <>
      <h3 className="eyebrow ruled">The incident</h3>
      <Waterfall spans={spans.filter((span) => !inner.has(span)).map(barOf)} />
      {shown && (
        <>
          <div className="spread ruled">
            <h3 className="eyebrow">One investigation</h3>
            <Select label="Investigation" options={Object.fromEntries(titles)} value={shown.spanId} onChange={choose} />
          </div>
          <Waterfall spans={[shown, ...below(shown, spans)].map(barOf)} />
        </>
      )}
    </>
  );
}
