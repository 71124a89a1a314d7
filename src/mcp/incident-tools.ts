import { z } from "zod";
import { exposureOf } from "../agents/containment/exposure.ts";
import { pageOfList } from "../core/page.ts";
import { getIncident, historyOf, listIncidents } from "../incidents/store.ts";
import { getEvidence } from "../investigate/evidence-store.ts";
import type { Nightdesk } from "../nightdesk.ts";
import { toMarkdown } from "../reports/postmortem/markdown.ts";
import { postmortemOf } from "../reports/postmortem/postmortem.ts";
import { toTimelineEntry } from "../reports/timeline.ts";
import type { SubjectInfo } from "../sources/source.ts";
import { defineTool, type Tool } from "./tool.ts";

const byId = z.strictObject({ id: z.string() });
const paging = z.strictObject({
  limit: z.int().min(1).max(100).default(50),
  cursor: z.string().regex(/^\d+$/).transform(Number).optional().describe("The nextCursor of the page before"),
});

export function incidentTools({ journal: { db }, redact }: Nightdesk, subjects: readonly SubjectInfo[]): Tool[] {
  return [
    defineTool("list_subjects", "The services and agents that are watched.", paging, async (page) =>
      pageOfList(subjects, page),
    ),
    defineTool(
      "list_incidents",
      "Incidents, newest first. An incident's subject is its first suspect.",
      paging.extend({ status: z.enum(["open", "resolved"]).optional() }),
      (query) => listIncidents(db, query),
    ),
    defineTool(
      "get_incident",
      "One incident: its signals, diagnosis, proposed fixes, attempts and exposure.",
      byId,
      async ({ id }) => {
        const incident = await getIncident(db, id);
        return { ...incident, exposure: exposureOf(incident.containment) };
      },
    ),
    defineTool(
      "get_timeline",
      "What happened in an incident and who did it, oldest first.",
      paging.extend(byId.shape),
      async ({ id, ...request }) => {
        const { incident, events } = await historyOf(db, id);
        const page = pageOfList(events, request);
        const entries = page.items.map((event) => toTimelineEntry(event, incident));
        return { ...page, items: entries.map(({ at, actor, type, text }) => ({ at, actor, type, text })) };
      },
    ),
    defineTool("get_postmortem", "An incident's postmortem, as Markdown.", byId, async ({ id }) =>
      toMarkdown(await postmortemOf(db, id, redact)),
    ),
    defineTool("get_evidence", "The stored query and result that a claim cites.", byId, ({ id }) =>
      getEvidence(db, id),
    ),
  ];
}
