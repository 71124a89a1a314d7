import { z } from "zod";
import { exposureOf } from "../../agents/containment/exposure.ts";
import type { InboxApproval } from "../../approvals/approval.ts";
import { type ApprovalView, withQuorum } from "../../approvals/endorsements.ts";
import { pageOfList } from "../../core/page.ts";
import { positiveDuration } from "../../core/schemas.ts";
import { DAY } from "../../core/time.ts";
import type { Command } from "../../incidents/inputs.ts";
import { getIncident, historyOf, listIncidents } from "../../incidents/store.ts";
import type { Nightdesk } from "../../nightdesk.ts";
import { traceIdOf } from "../../observe/records.ts";
import { spansEndedBy } from "../../observe/trace.ts";
import { toTimelineEntry } from "../../reports/timeline.ts";
import { type Api, byId, note, optionalBody, paging, personName } from "../api.ts";

const snoozeLength = positiveDuration.refine((ms) => ms <= 30 * DAY, "must be at most 30d");

export function incidentRoutes(api: Api, { journal: { db }, desk, config }: Nightdesk): void {
  api.get(
    "/incidents",
    {
      config: { allow: "viewer" },
      schema: {
        summary: "List incidents, newest first",
        querystring: paging.extend({ status: z.enum(["open", "resolved"]).optional() }),
      },
    },
    ({ query }) => listIncidents(db, query),
  );

  api.get(
    "/incidents/:id",
    { config: { allow: "viewer" }, schema: { summary: "Get an incident", params: byId } },
    async ({ params, principal }) => {
      const incident = await getIncident(db, params.id);
      const shown = (all: readonly InboxApproval[]): Promise<ApprovalView[]> =>
        Promise.all(all.map((one) => withQuorum(db, one, config, principal)));
      const containment = { ...incident.containment, approvals: await shown(incident.containment.approvals) };
      return {
        ...incident,
        approvals: await shown(incident.approvals),
        containment,
        exposure: exposureOf(incident.containment),
      };
    },
  );

  api.get(
    "/incidents/:id/events",
    {
      config: { allow: "viewer" },
      schema: { summary: "List an incident's events, oldest first", params: byId, querystring: paging },
    },
    async ({ params, query }) => {
      const { incident, events } = await historyOf(db, params.id);
      const page = pageOfList(events, query);
      return { ...page, items: page.items.map((event) => toTimelineEntry(event, incident)) };
    },
  );

  api.get(
    "/incidents/:id/trace",
    { config: { allow: "viewer" }, schema: { summary: "Get Nightdesk's own spans for an incident", params: byId } },
    async ({ params }) => {
      const history = await historyOf(db, params.id);
      return { traceId: traceIdOf(params.id), items: history.events.flatMap((event) => spansEndedBy(event, history)) };
    },
  );

  function command<Body>(
    name: string,
    summary: string,
    body: z.ZodType<Body>,
    toCommand: (body: Body) => Command,
  ): void {
    api.post(
      `/incidents/:id/${name}`,
      { config: { allow: "approver" }, schema: { summary, params: byId, body } },
      (request) => desk.command(request.params.id, toCommand(request.body as Body), request.principal.actor),
    );
  }

  const withNote = optionalBody({ note: note.optional() });
  command("acknowledge", "Say that someone is on it", optionalBody({}), () => ({ kind: "acknowledge" }));
  command("assign", "Assign it", z.strictObject({ assignee: personName.nullable() }), (body) => ({
    kind: "assign",
    ...body,
  }));
  command("snooze", "Snooze it, or wake it with null", z.strictObject({ for: snoozeLength.nullable() }), (body) => ({
    kind: "snooze",
    forMs: body.for,
  }));
  command("redirect", "Investigate again, with a note", z.strictObject({ note }), (body) => ({
    kind: "redirect",
    ...body,
  }));
  command("close", "Close it", withNote, (body) => ({ kind: "close", resolution: "closed", ...body }));
  command("expected", "Close it, and make the new level the baseline", withNote, (body) => ({
    kind: "close",
    resolution: "expected",
    ...body,
  }));
}
