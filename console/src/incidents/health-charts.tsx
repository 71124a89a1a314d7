import { keepPreviousData, type UseQueryResult, useQuery } from "@tanstack/react-query";
import { ChartLine } from "lucide-react";
import type { ReactNode } from "react";
import type { SubjectRef } from "../../../src/core/subject.ts";
import { floorTo, toInstant, type Window } from "../../../src/core/time.ts";
import type { Incident } from "../../../src/incidents/incident.ts";
import type { Claim } from "../../../src/investigate/diagnosis.ts";
import { combine, measureName, REQUEST_MEASURES, stepsOf, unitOf } from "../../../src/reports/display/lines.ts";
import type { Change, Reading, Series } from "../../../src/sources/source.ts";
import { FIXED, TELEMETRY } from "../api/cache.ts";
import { read, useEvidence } from "../api/queries.ts";
import { MAX_LINES, type Mark } from "../charts/plot-options.ts";
import { MarkLegend, TimeChart } from "../charts/time-chart.tsx";
import { EvidenceResult } from "../evidence/evidence-result.tsx";
import { Card, Failure, Loaded, Working } from "../ui/layout.tsx";
import { Time } from "../ui/time.tsx";
import { claimsOf } from "./findings.tsx";
import { involved, windowOf } from "./history.ts";

const POINTS = 240;
const STORED_CHARTS = 2;

interface Health {
  readonly window: Window;
  /** Only the subjects that have data. */
  readonly requests: readonly (SubjectRef & { readonly reading: Reading<Series> })[];
  readonly changes: readonly Change[];
}

export function useHealth(incident: Incident): UseQueryResult<Health> {
  const subjects = involved(incident).slice(0, MAX_LINES);
  const now = Date.now();
  const settled = windowOf(incident, now).to < now;
  return useQuery({
    queryKey: [settled ? FIXED : TELEMETRY, "health", incident.id, incident.onsetAt, subjects],
    placeholderData: keepPreviousData,
    async queryFn(): Promise<Health> {
      const window = windowOf(incident, Date.now());
      const range = { from: toInstant(window.from), to: toInstant(window.to) };
      const step = `${Math.ceil((window.to - window.from) / POINTS)}ms`;
      const [changes, ...requests] = await Promise.all([
        read("changes", range),
        ...subjects.map(async (subject) => ({
          ...subject,
          reading: await read("series", { ...range, ...subject, family: "requests", step }),
        })),
      ]);
      return { window, changes: changes.items, requests: requests.filter(({ reading }) => reading.items.length > 0) };
    },
  });
}

interface HealthChartsProps {
  readonly incident: Incident;
  readonly health: UseQueryResult<Health>;
  readonly marks: readonly Mark[];
}

export function HealthCharts({ incident, health, marks }: HealthChartsProps): ReactNode {
  const { data, error, isPending } = health;
  const until = data && (
    <span>
      To <Time at={data.window.to} />
    </span>
  );
  return (
    <Card title="Health" icon={ChartLine} aside={until}>
      <Failure error={error} />
      {isPending && <Working>Loading…</Working>}
      {data && <LiveCharts health={data} marks={marks} />}
      {!isPending && !data?.requests.length && <StoredCharts incident={incident} marks={marks} />}
    </Card>
  );
}

function LiveCharts({ health, marks }: { health: Health; marks: readonly Mark[] }): ReactNode {
  const { requests } = health;
  if (!requests[0]) return null;
  const { resolutionMs: stepMs, completeThrough } = requests[0].reading;
  // A step that is still filling would look like a fall in traffic.
  const complete = floorTo(Math.min(health.window.to, completeThrough), stepMs);
  const steps = stepsOf({ from: health.window.from, to: complete }, stepMs);
  const firstData = Math.min(
    ...requests.flatMap(({ reading }) => reading.items.flatMap(({ times }) => times[0] ?? [])),
  );
  const window = { from: Math.max(health.window.from, firstData), to: health.window.to };
  return (
    <div>
      {REQUEST_MEASURES.map((measure) => {
        const last = measure === REQUEST_MEASURES.at(-1);
        const lines = requests.map(({ subject, reading }) => ({
          label: subject,
          values: combine(
            reading.items.map((series) => ({ series, measure, stepMs })),
            steps,
          ),
        }));
        return (
          <TimeChart
            key={measure}
            title={measure === "perSecond" ? "Traffic" : measureName(measure)}
            unit={unitOf(measure)}
            height={last ? 104 : 88}
            timeAxis={last}
            {...{ window, steps, lines, marks }}
          />
        );
      })}
      <MarkLegend marks={marks} />
    </div>
  );
}

/** Evidence outlives the telemetry, so an old incident still has charts. */
function StoredCharts({ incident, marks }: { incident: Incident; marks: readonly Mark[] }): ReactNode {
  const claims = claimsOf(incident).filter((claim) => claim.shift);
  return (
    <>
      <p className="muted">
        No request data is at hand for this period. {claims.length > 0 && "These charts are from the stored evidence."}
      </p>
      {claims.slice(0, STORED_CHARTS).map((claim) => (
        <StoredChart key={claim.text} claim={claim} marks={marks} />
      ))}
    </>
  );
}

function StoredChart({ claim, marks }: { claim: Claim; marks: readonly Mark[] }): ReactNode {
  return (
    <Loaded query={useEvidence(claim.evidence)}>
      {(cited) => cited[0] && <EvidenceResult evidence={cited[0]} {...{ claim, cited, marks }} />}
    </Loaded>
  );
}
