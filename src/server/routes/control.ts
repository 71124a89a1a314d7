import { z } from "zod";
import { demand } from "../../access/roles.ts";
import { randomId } from "../../core/digest.ts";
import { pageOfList } from "../../core/page.ts";
import { instant, positiveDuration } from "../../core/schemas.ts";
import { DAY, toInstant, toMs } from "../../core/time.ts";
import type { Nightdesk } from "../../nightdesk.ts";
import { freezeOf, setFreeze } from "../../policy/freeze.ts";
import { autonomyOf } from "../../policy/view.ts";
import { listAudit } from "../../reports/audit.ts";
import { warningIfUnknown } from "../../reports/unknown-subject.ts";
import type { Stamp } from "../../state/journal.ts";
import { type Api, byId, note, paging } from "../api.ts";

const part = z.string().trim().min(1).max(255).optional();

const newWindow = z.strictObject({
  subject: part.describe("A part that is left out matches everything"),
  environment: part,
  namespace: part,
  from: instant.optional().describe("Default: now"),
  for: positiveDuration.refine((ms) => ms <= 30 * DAY, "must be at most 30d"),
  reason: note.optional(),
});

/** How people hold Nightdesk back, and the record of who did what. */
export function controlRoutes(api: Api, { journal, maintenance, atHand, config, clock, redact }: Nightdesk): void {
  const stampOf = ({ principal }: { principal: { actor: string } }): Stamp => ({
    at: toInstant(clock()),
    actor: principal.actor,
  });

  const filter = paging.extend({
    actor: z.string().optional(),
    all: z.stringbool().optional().describe("Also Nightdesk's routine work"),
  });
  api.get(
    "/audit",
    { config: { allow: "viewer" }, schema: { summary: "List who did what, newest first", querystring: filter } },
    ({ query }) => listAudit(journal.db, query, redact),
  );

  api.get(
    "/autonomy",
    { config: { allow: "viewer" }, schema: { summary: "List what runs unasked, asks, or is in shadow" } },
    () => autonomyOf(journal.db, config, clock()),
  );

  api.get("/freeze", { config: { allow: "viewer" }, schema: { summary: "Whether all actions are frozen" } }, () =>
    freezeOf(journal.db),
  );
  api.post(
    "/freeze",
    {
      config: { allow: "approver" },
      schema: {
        summary: "Freeze all actions, or lift the freeze",
        body: z.strictObject({ on: z.boolean(), reason: note.optional() }),
      },
    },
    (request) => {
      if (!request.body.on) demand(request.principal, "administrator", "Lifting the freeze");
      return journal.transact((db) => setFreeze(db, request.body, stampOf(request)));
    },
  );

  api.get(
    "/maintenance",
    {
      config: { allow: "viewer" },
      schema: { summary: "List maintenance windows that are not over", querystring: paging },
    },
    ({ query }) => pageOfList(maintenance.list(clock()), query),
  );
  api.post(
    "/maintenance",
    { config: { allow: "approver" }, schema: { summary: "Open a maintenance window", body: newWindow } },
    async (request, reply) => {
      const { from = toInstant(clock()), for: ms, ...scope } = request.body;
      const window = { ...scope, id: randomId("mnt"), from, to: toInstant(toMs(from) + ms) };
      const opened = await maintenance.open(window, stampOf(request));
      return reply.code(201).send({ ...opened, warning: await warningIfUnknown(scope, atHand, clock()) });
    },
  );
  api.delete(
    "/maintenance/:id",
    { config: { allow: "approver" }, schema: { summary: "End a maintenance window now", params: byId } },
    (request) => maintenance.end(request.params.id, stampOf(request)),
  );
}
