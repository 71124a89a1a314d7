import { Bot, Pause } from "lucide-react";
import type { ReactNode } from "react";
import { Link, useSearchParams } from "wouter";
import { formatNumber, plural } from "../../../src/core/format.ts";
import { formatTotals } from "../../../src/core/money.ts";
import { describeSubject, sameSubject } from "../../../src/core/subject.ts";
import { costOf } from "../../../src/reports/display/agents.ts";
import type { AgentView } from "../../../src/server/views.ts";
import { useAgents, useCommand, useShadowForAll } from "../api/queries.ts";
import { Only } from "../shell/role.tsx";
import { Segments } from "../ui/controls.tsx";
import { Empty, Failure, Loaded, Notice, PageHeader } from "../ui/layout.tsx";
import { usePeriod } from "../ui/period.tsx";
import { Stat } from "../ui/records.tsx";
import { Elapsed, Time } from "../ui/time.tsx";
import { incidentHref } from "../ui/url.ts";
import { Ledger } from "./ledger.tsx";
import { agentCommand, CONTROL, PauseButton, refOfAgent, Standing } from "./standing.tsx";
import { Tools } from "./tools.tsx";

const MODES = { enforce: "Enforce", shadow: "Shadow" };

export function AgentPage(): ReactNode {
  const [params] = useSearchParams();
  const part = (name: string): string => params.get(name) ?? "";
  const ref = { subject: part("name"), environment: part("environment"), namespace: part("namespace") };
  const [over, period] = usePeriod("24h");
  return (
    <>
      <PageHeader title={describeSubject(ref)}>{period}</PageHeader>
      <Loaded query={useAgents(over)}>
        {(agents) => {
          const agent = agents.find((one) => sameSubject(refOfAgent(one), ref));
          return agent ? (
            <>
              <Switches agent={agent} />
              <Figures agent={agent} />
              <Tools agent={agent} />
              <Ledger agent={ref} />
            </>
          ) : (
            <Empty icon={Bot} title="There is no such agent">
              <Link href="/agents">See all agents</Link>
            </Empty>
          );
        }}
      </Loaded>
    </>
  );
}

function Switches({ agent }: { agent: AgentView }): ReactNode {
  const { pause, control, lastSeenAt } = agent;
  const command = useCommand();
  const shadowedWithAll = useShadowForAll().data?.on;
  const setMode = (mode: string): void => command.mutate(agentCommand(refOfAgent(agent), "mode", { mode }));
  return (
    <>
      <div className="spread">
        <p className="row">
          <span role="status" aria-label="State">
            <Standing agent={agent} />
          </span>
          <span className="small muted">
            {lastSeenAt ? "Last seen" : "Declared, but never seen"} {lastSeenAt && <Elapsed from={lastSeenAt} />}{" "}
            {lastSeenAt && "ago"}
          </span>
        </p>
        <div className="row">
          {shadowedWithAll ? (
            <Link href="/agents">All agents are in shadow mode</Link>
          ) : (
            <Only by="administrator">
              <Segments label="The guard's mode" options={MODES} value={agent.mode} onChange={setMode} />
            </Only>
          )}
          <PauseButton agent={agent} />
        </div>
      </div>
      <Failure error={command.error} />
      {pause && (
        <Notice tone="warn" icon={Pause}>
          <strong>
            Paused by {pause.actor} at <Time at={pause.at} />:
          </strong>{" "}
          {pause.reason} {pause.incidentId && <Link href={incidentHref(pause.incidentId)}>See the incident</Link>}
          <p>{CONTROL[control].pausing}</p>
        </Notice>
      )}
    </>
  );
}

function Figures({ agent: { totals, model } }: { agent: AgentView }): ReactNode {
  const shadowed = totals.wouldHold + totals.wouldDeny;
  return (
    <dl className="card stats">
      <Stat name="Calls" value={formatNumber(totals.calls)}>
        {formatNumber(totals.failed)} failed, {formatNumber(totals.tripped)} tripped
      </Stat>
      <Stat name="Value" value={formatTotals(totals.value)}>
        {totals.unvalued > 0 && `and ${plural(totals.unvalued, "call")} of unknown value`}
      </Stat>
      <Stat name="Prevented" value={formatTotals(totals.prevented)}>
        {shadowed > 0 && `Shadow mode let ${plural(shadowed, "call")} run`}
      </Stat>
      <Stat name="Undone" value={formatTotals(totals.undone)} />
      <Stat name="Model cost" value={costOf(model)}>
        {model.calls > 0 && plural(model.inputTokens + model.outputTokens, "token")}
      </Stat>
    </dl>
  );
}
