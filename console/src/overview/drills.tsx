import { Flame, Play } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Redirect } from "wouter";
import type { IncidentSummary } from "../../../src/incidents/incident.ts";
import type { DrillView, SubjectView } from "../../../src/server/views.ts";
import { route } from "../api/client.ts";
import { useCommand, useDrills } from "../api/queries.ts";
import { Button } from "../ui/controls.tsx";
import { Card, Failure, Working } from "../ui/layout.tsx";
import { incidentHref } from "../ui/url.ts";

interface DrillsProps {
  readonly subjects: readonly SubjectView[];
  readonly incidents: readonly IncidentSummary[];
}

export function Drills({ subjects, incidents }: DrillsProps): ReactNode {
  const drills = useDrills().data ?? [];
  const command = useCommand();
  const [started, setStarted] = useState<{ drill: DrillView; alreadyOpen: ReadonlySet<string> }>();
  if (drills.length === 0) return null;

  const opened = started && incidents.find(({ id }) => !started.alreadyOpen.has(id));
  if (opened) return <Redirect to={incidentHref(opened.id)} />;

  function start(drill: DrillView): void {
    setStarted({ drill, alreadyOpen: new Set(incidents.map(({ id }) => id)) });
    command.mutate({ path: route`/drills/${drill.name}`, body: {} }, { onError: () => setStarted(undefined) });
  }

  const learning = subjects.length === 0 || subjects.some(({ health }) => health === "learning");
  const calm = incidents.length === 0;
  return (
    <Card title={calm ? "Start here: break something" : "Fire drills"} icon={Flame} tone={calm ? "accent" : undefined}>
      {started ? (
        <Working>
          <strong>{started.drill.title}</strong> is under way. If the telemetry shows trouble, you are taken to the
          incident.
        </Working>
      ) : learning ? (
        <Working>Nightdesk is still learning what normal looks like. The drills unlock when it has a baseline.</Working>
      ) : (
        <p className="muted">
          A drill causes a real fault. Nightdesk is not told which: it has to notice, find the cause and ask you to
          approve a fix.
        </p>
      )}
      <ul className="drills">
        {drills.map((drill, index) => (
          <li key={drill.name}>
            <Button
              kind={calm && !started && index === 0 ? "primary" : undefined}
              icon={Play}
              disabled={learning || command.isPending}
              onClick={() => start(drill)}
            >
              {drill.title}
            </Button>
            <p className="small muted">{drill.description}</p>
          </li>
        ))}
      </ul>
      <Failure error={command.error} />
    </Card>
  );
}
