import type { InboxApproval } from "../../approvals/approval.ts";
import { plural } from "../../core/format.ts";
import type { Health } from "../../detect/signal.ts";
import type { IncidentSummary } from "../../incidents/incident.ts";
import type { SubjectView } from "../../server/views.ts";
import type { Label } from "./labels.ts";

interface System {
  readonly subjects: readonly SubjectView[];
  readonly incidents: readonly IncidentSummary[];
  readonly approvals: readonly InboxApproval[];
}

export const WORST_FIRST: readonly Health[] = ["failing", "degraded", "stale", "learning", "healthy"];

/** The state of everything in one line. It is green only when every subject is known to be well. */
export function headline({ subjects, incidents, approvals }: System, current: boolean): Label & { detail: string } {
  const count = (health: Health): number => subjects.filter((subject) => subject.health === health).length;
  const detail = WORST_FIRST.filter(count)
    .map((health) => `${count(health)} ${health}`)
    .join(" · ");
  const tone = count("failing") > 0 ? "bad" : "warn";

  if (!current) return { text: "Health is unknown", detail: "Nightdesk is not answering.", tone: "neutral" };
  if (approvals.length > 0) return { text: `${plural(approvals.length, "decision")} waiting for you`, detail, tone };
  if (incidents.length > 0) return { text: plural(incidents.length, "open incident"), detail, tone };
  if (subjects.length === 0) return { text: "No telemetry yet", detail: "Nothing is being watched.", tone: "neutral" };
  if (count("failing") + count("degraded") > 0) return { text: "Something is wrong", detail, tone };
  if (count("stale") > 0) return { text: "Some telemetry has stopped arriving", detail, tone: "neutral" };
  if (count("learning") > 0) return { text: "Learning what normal looks like", detail, tone: "accent" };
  return { text: "Everything is healthy", detail, tone: "good" };
}
