import { Repeat } from "lucide-react";
import type { ReactNode } from "react";
import { sameSubject } from "../../../src/core/subject.ts";
import type { Incident } from "../../../src/incidents/incident.ts";
import { useRecentlyResolved } from "../api/queries.ts";
import { Card } from "../ui/layout.tsx";
import { IncidentRows } from "./incident-rows.tsx";

const SHOWN = 3;

/** Recent incidents with the same first suspect, those with the same diagnosis first. */
export function Earlier({ incident }: { incident: Incident }): ReactNode {
  const earlier = (useRecentlyResolved().data?.items ?? [])
    .filter((one) => sameSubject(one, incident) && one.openedAt < incident.openedAt && one.resolution !== "merged")
    .sort((a, b) => Number(b.title === incident.title) - Number(a.title === incident.title));
  if (earlier.length === 0) return null;
  return (
    <Card title={`Earlier incidents of ${incident.subject}`} icon={Repeat}>
      <IncidentRows incidents={earlier.slice(0, SHOWN)} />
    </Card>
  );
}
