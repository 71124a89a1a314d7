import type { ReactNode } from "react";
import type { Claim } from "../../../src/investigate/diagnosis.ts";
import type { Evidence } from "../../../src/investigate/evidence.ts";
import type { ReadName, ReadResult } from "../../../src/investigate/reads.ts";
import type { Reading } from "../../../src/sources/source.ts";
import { Calls, ModelCalls } from "../agents/calls.tsx";
import type { Mark } from "../charts/plot-options.ts";
import { Notice } from "../ui/layout.tsx";
import { Changes, Edges, LogLines, ProbeAnswer } from "./records.tsx";
import { SeriesChart } from "./series-chart.tsx";
import { Traces } from "./traces.tsx";

export interface ResultProps {
  readonly evidence: Evidence;
  /** The claim that rests on it, and all that the claim cites. */
  readonly claim?: Claim;
  readonly cited: readonly Evidence[];
  readonly marks: readonly Mark[];
}

interface Presenter<Result> {
  readonly title: string;
  show(result: Result, props: ResultProps): ReactNode;
}

const PRESENTERS: { readonly [Name in ReadName]?: Presenter<ReadResult<Name>> } = {
  series: {
    title: "Measurements",
    show: (reading, props) => <SeriesChart reading={reading} {...props} />,
  },
  spans: { title: "Traces", show: ({ items }, { evidence }) => <Traces spans={items} input={evidence.input} /> },
  logs: { title: "Log lines", show: ({ items }) => <LogLines lines={items} /> },
  changes: { title: "Changes", show: ({ items }) => <Changes changes={items} /> },
  topology: { title: "Who calls whom", show: ({ items }) => <Edges edges={items} /> },
  ledger: { title: "Tool calls", show: ({ items }) => <Calls entries={items} /> },
  usage: { title: "Model calls", show: ({ items }) => <ModelCalls calls={items} /> },
  probe: { title: "Probe", show: (result) => <ProbeAnswer result={result} /> },
};

/** A read with no presenter of its own is shown as JSON. */
function presenterOf({ read }: Evidence): Presenter<unknown> {
  return (
    PRESENTERS[read as ReadName] ?? { title: read, show: (result) => <pre>{JSON.stringify(result, null, 2)}</pre> }
  );
}

export function readTitle(evidence: Evidence): string {
  const { subject, name } = evidence.input;
  return [presenterOf(evidence).title, subject, name].filter(Boolean).join(" · ");
}

export function EvidenceResult(props: ResultProps): ReactNode {
  const { outcome } = props.evidence;
  if (outcome.kind === "failed" && outcome.erased) return <p className="muted">{outcome.reason}</p>;
  if (outcome.kind === "failed") {
    return (
      <Notice tone="bad">
        <strong>This query failed, so it proves nothing.</strong> {outcome.reason}
      </Notice>
    );
  }
  if (outcome.kind === "empty") return <p className="muted">The query ran and found nothing.</p>;
  const { truncated, failures = [] } = outcome.result as Partial<Reading<unknown>>;
  return (
    <>
      {presenterOf(props.evidence).show(outcome.result, props)}
      {failures.map((failure) => (
        <Notice key={failure} tone="warn">
          {failure}
        </Notice>
      ))}
      {truncated && <p className="small muted">There was more than the query's limit let through.</p>}
    </>
  );
}
