import { Readable } from "node:stream";
import { z } from "zod";
import { exportChain } from "../../audit/export.ts";
import { formatHead, headsIn } from "../../audit/head.ts";
import { sealRulings } from "../../audit/seals.ts";
import { verifyStore } from "../../audit/verify.ts";
import { toInstant } from "../../core/time.ts";
import type { Nightdesk } from "../../nightdesk.ts";
import { headOf } from "../../state/journal.ts";
import { type Api, optionalBody } from "../api.ts";
import { patiently } from "../patience.ts";

/** Each seals the guard's latest rulings first, so that its answer covers them. */
export function auditRoutes(api: Api, { journal, clock, redact }: Nightdesk): void {
  api.get(
    "/audit/head",
    { config: { allow: "viewer" }, schema: { summary: "The end of the audit chain, to keep elsewhere" } },
    async () => {
      await sealRulings(journal, clock);
      return { head: formatHead(await headOf(journal.db)) };
    },
  );

  const body = optionalBody({ heads: z.array(z.string()).default([]).describe("Earlier heads, as POSITION:HASH") });
  api.post(
    "/audit/verify",
    { config: { allow: "viewer" }, schema: { summary: "Check the audit chain and the guard's rulings", body } },
    (request, reply) =>
      patiently(reply, async (abandoned) => {
        const heads = request.body.heads.flatMap(headsIn);
        await sealRulings(journal, clock);
        return verifyStore(journal.db, heads, abandoned);
      }),
  );

  api.post(
    "/audit/export",
    { schema: { summary: "The whole audit chain, as JSON lines" } },
    async ({ principal: { actor } }, reply) => {
      await sealRulings(journal, clock);
      const lines = exportChain(journal, redact, () => ({ at: toInstant(clock()), actor }));
      return reply.type("application/x-ndjson").send(Readable.from(lines, { objectMode: false }));
    },
  );
}
