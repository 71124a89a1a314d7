import { Banknote, ChartLine } from "lucide-react";
import type { ReactNode } from "react";
import type { Tally } from "../../../src/agents/containment/exposure.ts";
import { formatDuration, formatNumber, plural } from "../../../src/core/format.ts";
import { formatTotals } from "../../../src/core/money.ts";
import { DAY, toInstant, toMs } from "../../../src/core/time.ts";
import { stepsOf } from "../../../src/reports/display/lines.ts";
import type { Insights } from "../../../src/server/views.ts";
import { useInsights } from "../api/queries.ts";
import { TimeChart } from "../charts/time-chart.tsx";
import { Card, Loaded } from "../ui/layout.tsx";
import { usePeriod } from "../ui/period.tsx";
import { Stat } from "../ui/records.tsx";
import { InsightsHeader } from "./insights-header.tsx";
import { Recurring } from "./recurring.tsx";
import { Verdicts } from "./verdicts.tsx";

export function InsightsPage(): ReactNode {
  const [over, period] = usePeriod("30d");
  return (
    <>
      <InsightsHeader period={period} />
      <Loaded query={useInsights(over)}>
        {(insights) => (
          <>
            <Times insights={insights} />
            <Days insights={insights} />
            <div className="tiles">
              <Money insights={insights} />
              <Verdicts insights={insights} />
            </div>
            <Recurring insights={insights} />
          </>
        )}
      </Loaded>
    </>
  );
}

function Times({ insights: { incidents, times } }: { insights: Insights }): ReactNode {
  return (
    <dl className="card stats">
      <Stat name="Incidents" value={formatNumber(incidents.total)}>
        {Object.entries(incidents.byOutcome)
          .map(([outcome, count = 0]) => `${formatNumber(count)} ${outcome}`)
          .join(", ")}
      </Stat>
      {Object.entries(times).map(([stage, { median, p90, count }]) => (
        <Stat key={stage} name={`Time to ${stage}`} value={median === undefined ? "–" : formatDuration(median)}>
          {count > 0 ? `Median of ${formatNumber(count)}` : "No incident got there"}
          {p90 !== undefined && count > 1 && <p>p90 {formatDuration(p90)}</p>}
        </Stat>
      ))}
    </dl>
  );
}

const dayOf = (time: number): string => toInstant(time).slice(0, "2000-01-01".length);

function Days({ insights: { from, to, days } }: { insights: Insights }): ReactNode {
  if (days.length < 2) return null;
  const steps = stepsOf({ from: toMs(from), to: toMs(to) }, DAY);
  const each = steps.map((time) => days.find(({ day }) => day === dayOf(time)));
  const window = { from: Math.min(...steps), to: Math.max(...steps) };
  const common = { steps, window, marks: [], formatStep: dayOf };
  const counts = [{ label: "opened", values: each.map((day) => day?.incidents ?? 0) }];
  const medians = (["recover", "detect"] as const).map((stage) => ({
    label: `to ${stage}`,
    values: each.map((day) => day?.[stage].median ?? null),
  }));
  return (
    <Card title="Day by day" icon={ChartLine} aside="Days in UTC">
      <div className="tiles">
        <div>
          <TimeChart title="Incidents" unit="" height={130} lines={counts} {...common} />
        </div>
        <div>
          <TimeChart title="Median time" unit="ms" height={130} lines={medians} {...common} />
        </div>
      </div>
    </Card>
  );
}

function TallyStat({ name, tally: { calls, totals, unknown } }: { name: string; tally: Tally }): ReactNode {
  return (
    <Stat name={name} value={formatTotals(totals, unknown)}>
      {plural(calls, "call")}
    </Stat>
  );
}

function Money({ insights: { money, guard, shadow, model } }: { insights: Insights }): ReactNode {
  return (
    <Card title="Money" icon={Banknote}>
      <h3 className="eyebrow">Agents' suspect calls, in incidents</h3>
      <dl className="stats">
        <TallyStat name="Prevented" tally={money.prevented} />
        <TallyStat name="Recovered" tally={money.recovered} />
        <TallyStat name="Lost" tally={money.lost} />
      </dl>
      <h3 className="eyebrow ruled">In an incident or not</h3>
      <dl className="stats">
        <Stat name="Stopped by the guard" value={formatTotals(guard.prevented)}>
          {plural(guard.stopped, "call")} held or denied
        </Stat>
        <Stat name="In shadow mode" value={formatTotals(shadow.value)}>
          It would have held {formatNumber(shadow.held)} and denied {formatNumber(shadow.denied)}
        </Stat>
        <Stat name="Nightdesk's model cost" value={formatTotals(model.cost, model.unpriced)}>
          {plural(model.calls, "call")}, {plural(model.inputTokens + model.outputTokens, "token")}
        </Stat>
      </dl>
    </Card>
  );
}
