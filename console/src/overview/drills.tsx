import { Flame, Play } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Redirect } from "wouter";
import { MINUTE, toMs } from "../../../src/core/time.ts";
import type { IncidentSummary } from "../../../src/incidents/incident.ts";
import type { SubjectView } from "../../../src/server/views.ts";
import { refreshTelemetry } from "../api/cache.ts";
import { route } from "../api/client.ts";
import { useCommand, useDrills, useSession } from "../api/queries.ts";
import { useMay } from "../shell/role.tsx";
import { Button } from "../ui/controls.tsx";
import { Card, Failure, Notice, Working } from "../ui/layout.tsx";
import { Elapsed, useNow } from "../ui/time.tsx";
import { incidentHref } from "../ui/url.ts";

/** How long after a drill an incident is taken for its result. */
const EFFECT_MS = 2 * MINUTE;

interface DrillsProps {
  readonly subjects: readonly SubjectView[];
  readonly incidents: readonly IncidentSummary[];
}

/** Tells everyone that the trouble is on purpose, and takes whoever just asked for it to the incident. */
export function DrillNotice({ incidents }: Pick<DrillsProps, "incidents">): ReactNode {
  const now = useNow();
  const me = useSession().data?.actor;
  const runs = useDrills().data?.flatMap(({ title, lastRun }) => (lastRun ? { title, ...lastRun } : []));
  const run = runs?.sort((a, b) => a.at.localeCompare(b.at)).at(-1);
  const [onArrival, setOnArrival] = useState<{ at?: string }>();
  if (runs && !onArrival) setOnArrival({ at: run?.at });
  if (!run || !onArrival) return null;

  const isFresh = run.at !== onArrival.at;
  const result = incidents.find(({ openedAt }) => openedAt > run.at && toMs(openedAt) < toMs(run.at) + EFFECT_MS);
  if (result && isFresh && run.by === me) return <Redirect to={incidentHref(result.id)} />;
  if (!result && (!isFresh || now > toMs(run.at) + EFFECT_MS)) return null;
  return (
    <Notice tone="accent" icon={Flame}>
      Fire drill: <strong>{run.title}</strong>, started by {run.by === me ? "you" : run.by} <Elapsed from={run.at} />{" "}
      ago. {!result && "Nightdesk was not told, and has only the telemetry to go by."}
    </Notice>
  );
}

export function Drills({ subjects, incidents }: DrillsProps): ReactNode {
  const drills = useDrills().data ?? [];
  const command = useCommand();
  const mayRun = useMay("administrator");
  if (drills.length === 0 || !mayRun) return null;

  const learning = subjects.length === 0 || subjects.some(({ health }) => health === "learning");
  const untried = incidents.length === 0 && drills.every(({ lastRun }) => !lastRun);
  return (
    <Card
      title={untried ? "Start here: break something" : "Fire drills"}
      icon={Flame}
      tone={untried ? "accent" : undefined}
    >
      {learning && untried ? (
        <Working>Nightdesk is still learning what normal looks like. The drills unlock when it has a baseline.</Working>
      ) : (
        <p className="muted">
          A drill causes a real fault. Nightdesk has to notice it, find the cause and ask you to approve a fix.
        </p>
      )}
      <ul className="drills">
        {drills.map(({ name, title, description }, index) => (
          <li key={name} data-suggested={untried && index === 0}>
            <Button
              icon={Play}
              aria-describedby={`drill-${name}`}
              disabled={(learning && untried) || command.isPending}
              onClick={() =>
                command.mutate({ path: route`/drills/${name}`, body: {} }, { onSuccess: refreshTelemetry })
              }
            >
              {title}
            </Button>
            <p id={`drill-${name}`} className="small muted">
              {description}
            </p>
          </li>
        ))}
      </ul>
      <Failure error={command.error} />
    </Card>
  );
}
