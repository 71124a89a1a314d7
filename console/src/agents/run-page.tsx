import { Cpu, ListOrdered } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import { Link } from "wouter";
import type { Reason } from "../../../src/agents/reason.ts";
import { formatDuration, formatNumber, plural } from "../../../src/core/format.ts";
import type { Json } from "../../../src/core/json.ts";
import { formatTotals } from "../../../src/core/money.ts";
import { describeSubject } from "../../../src/core/subject.ts";
import { costOf, worthOf } from "../../../src/reports/display/agents.ts";
import type { LedgerEntry, RunView } from "../../../src/server/views.ts";
import { useRun } from "../api/queries.ts";
import { Card, Loaded, Notice, PageHeader } from "../ui/layout.tsx";
import { Stat } from "../ui/records.tsx";
import { Time, zoneName } from "../ui/time.tsx";
import { agentHref, useUrlState } from "../ui/url.ts";
import { ModelCalls, Outcome } from "./calls.tsx";
import { Excerpt } from "./reasons.tsx";

export function RunPage(): ReactNode {
  const [id] = useUrlState("id");
  const run = useRun(id);
  const { agent } = run.data?.steps[0] ?? run.data?.modelCalls[0] ?? {};
  return (
    <>
      <PageHeader title={agent ? `A run of ${describeSubject(agent)}` : "A run"}>
        <p className="row small muted">
          <code>{id}</code> {agent && <Link href={agentHref(agent)}>See the agent</Link>}
        </p>
      </PageHeader>
      <Loaded query={run}>{(data) => <Run run={data} />}</Loaded>
    </>
  );
}

function Run({ run: { steps, modelCalls, totals, model, truncated } }: { run: RunView }): ReactNode {
  return (
    <>
      {truncated && <Notice tone="warn">This run is long, so only its latest steps are shown and summed.</Notice>}
      <dl className="card stats">
        <Stat name="Tool calls" value={formatNumber(totals.calls)} />
        <Stat name="Value" value={formatTotals(totals.value, totals.unvalued)} />
        <Stat name="Prevented" value={formatTotals(totals.prevented)} />
        <Stat name="Model cost" value={costOf(model)} />
      </dl>
      <Card title="Steps" icon={ListOrdered} aside={`Oldest first, ${zoneName()}`}>
        <ol className="steps">
          {steps.map((step) => (
            <Step key={step.id} step={step} steps={steps} />
          ))}
        </ol>
      </Card>
      {modelCalls.length > 0 && (
        <Card title={plural(modelCalls.length, "model call")} icon={Cpu}>
          <ModelCalls calls={modelCalls} />
        </Card>
      )}
    </>
  );
}

function reasonsOf({ guard, broke }: LedgerEntry): readonly Reason[] {
  return guard?.reasons ?? broke;
}

function textOf(value: Json): string {
  return typeof value === "string" ? value : JSON.stringify(value, null, 2);
}

function Step({ step, steps }: { step: LedgerEntry; steps: readonly LedgerEntry[] }): ReactNode {
  const { tool, args, result, guard, undone, durationMs } = step;
  const [call] = useUrlState("call");
  const chosen = call === step.id;
  const element = useRef<HTMLLIElement>(null);
  useEffect(() => {
    if (chosen) element.current?.scrollIntoView({ block: "nearest" });
  }, [chosen]);

  const reasons = reasonsOf(step);
  const supplied = steps.flatMap((later, index) =>
    reasonsOf(later).flatMap(({ source, argument }) =>
      source?.callId === step.callId ? { source, argument, number: index + 1, tool: later.tool } : [],
    ),
  );
  const suspect = reasons.some(({ decision }) => decision !== "allow");
  return (
    <li ref={element} aria-current={chosen} data-tone={suspect ? "bad" : supplied.length > 0 ? "warn" : "neutral"}>
      <div className="spread">
        <h3 className="row">
          {tool} <Outcome entry={step} />
        </h3>
        <p className="particulars small muted">
          {step.value && <strong>{worthOf(step)}</strong>}
          {durationMs !== undefined && <span>{formatDuration(durationMs)}</span>}
          <Time at={step.time} short />
        </p>
      </div>
      {args ? <Arguments args={args} reasons={reasons} /> : <p className="muted">Its arguments were not recorded.</p>}
      {reasons.map(({ check, message, decision, source }) => {
        const number = steps.findIndex(({ callId }) => callId === source?.callId) + 1;
        return (
          <Notice key={check + message} tone={decision === "allow" ? "neutral" : "warn"}>
            {message} {number > 0 && <strong>Its source is marked in step {number}.</strong>}
            {source && number === 0 && <Excerpt source={source} />}
          </Notice>
        );
      })}
      {guard?.approvedBy && <p className="small muted">Approved by {guard.approvedBy}.</p>}
      {guard?.lapse && <p className="small muted">{guard.lapse}</p>}
      {undone && (
        <p className="small muted">
          Undone by {undone.actor} at <Time at={undone.at} />.
        </p>
      )}
      {supplied.map(({ source, argument, number, tool: user }) => (
        <div key={`${number} ${argument} ${source.start}`}>
          <p className="small toned" data-tone="warn">
            This result is the source of {argument ? <code>{argument}</code> : "a suspect call"} in step {number},{" "}
            {user}
          </p>
          <Excerpt source={source} />
        </div>
      ))}
      {result !== undefined && (
        <details>
          <summary>Result</summary>
          <pre>{textOf(result)}</pre>
        </details>
      )}
    </li>
  );
}

function Arguments({
  args,
  reasons,
}: {
  args: NonNullable<LedgerEntry["args"]>;
  reasons: readonly Reason[];
}): ReactNode {
  // A reason gives a path, such as `recipients[1]`.
  const atFault = reasons.flatMap(({ argument, decision }) => (decision === "allow" ? [] : argument?.split(/[.[]/)[0]));
  const entries = Object.entries(args);
  return (
    entries.length > 0 && (
      <pre>
        {entries.map(([name, value]) => (
          <div key={name}>
            <span className="muted">{name}: </span>
            {atFault.includes(name) ? <mark>{textOf(value)}</mark> : textOf(value)}
          </div>
        ))}
      </pre>
    )
  );
}
