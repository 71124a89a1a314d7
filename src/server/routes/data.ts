import { z } from "zod";
import type { Nightdesk } from "../../nightdesk.ts";
import type { Api } from "../api.ts";
import { patiently } from "../patience.ts";

const MOST_VALUES = 100;

const erasure = z
  .strictObject({
    incidentId: z.string().trim().toLowerCase().min(1).optional(),
    runs: z.array(z.string().min(1)).max(MOST_VALUES).default([]),
    values: z
      .array(z.string().trim().min(4, "needs at least 4 characters, or it would match too much").max(200))
      .max(MOST_VALUES)
      .default([])
      .describe("Such as an e-mail address. Matched as whole words, in any letter case"),
    dryRun: z.boolean().default(false),
  })
  .refine(({ incidentId, runs, values }) => incidentId || runs.length + values.length > 0, {
    error: "name an incident, a run or a value",
  });

export function dataRoutes(api: Api, { keeper, telemetry }: Nightdesk): void {
  api.post("/backups", { schema: { summary: "Take a backup, as a gzipped tar" } }, async ({ principal }, reply) => {
    const archive = await patiently(reply, () => keeper.backUp(principal.actor));
    // A client that left while the stores were copied will never read it.
    if (reply.raw.destroyed) return void archive.destroy();
    reply.header("nightdesk-telemetry", telemetry.backup ? "included" : "elsewhere");
    return reply.type("application/gzip").send(archive);
  });

  api.post(
    "/erasures",
    { schema: { summary: "Erase personal data, or count what would be erased", body: erasure } },
    ({ body, principal }, reply) => patiently(reply, () => keeper.erase(body, principal.actor)),
  );
}
