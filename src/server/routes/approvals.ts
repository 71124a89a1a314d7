import { z } from "zod";
import type { ApprovalEvent } from "../../approvals/approval.ts";
import { withQuorum } from "../../approvals/endorsements.ts";
import { getApproval, listApprovals } from "../../approvals/store.ts";
import type { Nightdesk } from "../../nightdesk.ts";
import { narrate } from "../../reports/feed.ts";
import { readStream } from "../../state/journal.ts";
import { type Api, byId, note, paging } from "../api.ts";

const VERDICTS = { approve: "approved", reject: "rejected", redirect: "redirected" } as const;

export function approvalRoutes(api: Api, { journal: { db }, desk, config }: Nightdesk): void {
  const status = z.enum(["pending", "approved", "rejected", "redirected", "expired", "withdrawn"]).optional();
  api.get(
    "/approvals",
    {
      config: { allow: "viewer" },
      schema: { summary: "List approvals, newest first", querystring: paging.extend({ status }) },
    },
    async ({ query, principal }) => {
      const page = await listApprovals(db, query);
      return { ...page, items: await Promise.all(page.items.map((one) => withQuorum(db, one, config, principal))) };
    },
  );

  api.get(
    "/approvals/:id",
    { config: { allow: "viewer" }, schema: { summary: "Get an approval", params: byId } },
    async ({ params, principal }) => withQuorum(db, await getApproval(db, params.id), config, principal),
  );

  api.get(
    "/approvals/:id/question",
    {
      config: { allow: "viewer" },
      schema: { summary: "Get the event that asked for an approval, with its sentence", params: byId },
    },
    async ({ params: { id } }) => {
      const events = await readStream<ApprovalEvent>(db, (await getApproval(db, id)).owner);
      const asking = events.filter((event) => event.type === "approval.requested" && event.approval.id === id);
      return (await narrate(db, asking))[0];
    },
  );

  for (const [verb, verdict] of Object.entries(VERDICTS)) {
    const body = z.strictObject({
      digest: z.string({ error: "expected the approval's digest, to show what was read" }),
      note: verdict === "redirected" ? note : note.optional(),
      except: (verdict === "approved"
        ? z.array(z.string()).describe("Ids of calls to leave out")
        : z.never()
      ).optional(),
    });
    api.post(
      `/approvals/:id/${verb}`,
      { config: { allow: "approver" }, schema: { summary: `Mark it as ${verdict}`, params: byId, body } },
      async ({ params, body, principal }) =>
        withQuorum(db, await desk.decide(params.id, { verdict, ...body }, principal), config, principal),
    );
  }
}
