import { z } from "zod";
import { lastRunOf, runDrill } from "../../actions/drill-runs.ts";
import { fingerprintOf } from "../../config/load.ts";
import { Refusal } from "../../core/errors.ts";
import { pageOfList } from "../../core/page.ts";
import { instant, subjectFields } from "../../core/schemas.ts";
import { DAY, HOUR, toInstant, toMs } from "../../core/time.ts";
import { openIncidents } from "../../incidents/store.ts";
import type { Nightdesk } from "../../nightdesk.ts";
import { describeSubjects } from "../../reports/subjects.ts";
import { warningIfUnknown } from "../../reports/unknown-subject.ts";
import { type Api, paging } from "../api.ts";
import type { DrillView, Page } from "../views.ts";

const postedChange = z.strictObject({
  ...subjectFields,
  kind: z.enum(["deployment", "config"]).default("deployment"),
  version: z.string().max(255).default(""),
  previousVersion: z.string().max(255).default(""),
  description: z.string().max(2000).default(""),
  at: instant.optional().describe("Default: now"),
});

/** The system being watched: what is in it, what changed, and the drills that test it. */
export function systemRoutes(
  api: Api,
  { telemetry, source, atHand, detection, conduct, journal, config, clock, redact }: Nightdesk,
): void {
  api.get(
    "/subjects",
    { config: { allow: "viewer" }, schema: { summary: "List subjects, with their health", querystring: paging } },
    async ({ query }) => {
      const moment = { now: clock(), bucketMs: config.detection.bucket };
      return pageOfList(
        await describeSubjects(source, detection, conduct.fleet.health(), await openIncidents(journal.db), moment),
        query,
      );
    },
  );

  api.get(
    "/configuration",
    { config: { allow: "viewer" }, schema: { summary: "A fingerprint of the configuration in use" } },
    () => ({
      fingerprint: fingerprintOf(config),
    }),
  );

  api.get(
    "/edges",
    { config: { allow: "viewer" }, schema: { summary: "List who called whom in the last day", querystring: paging } },
    async ({ query }) => pageOfList((await source.edges({ from: clock() - DAY, to: clock() })).items, query),
  );

  api.post(
    "/changes",
    {
      config: { allow: "ingest" },
      schema: { summary: "Record a deployment or configuration change", body: postedChange },
    },
    async ({ body: { at = toInstant(clock()), ...change } }, reply) => {
      if (toMs(at) > clock() + HOUR)
        throw new Refusal("invalid", `${at} is in the future. Post a change once it is made.`);
      const warning = await warningIfUnknown(change, atHand, clock());
      await telemetry.recordChange({ ...change, time: toMs(at) });
      return reply.code(201).send({ ...change, at, warning });
    },
  );

  api.get(
    "/drills",
    { config: { allow: "viewer" }, schema: { summary: "List fire drills" } },
    async (): Promise<Page<DrillView>> => ({
      items: await Promise.all(
        config.drills.map(async (drill) => {
          const { name, title, description } = drill;
          return { name, title, description, lastRun: await lastRunOf(journal.db, drill) };
        }),
      ),
    }),
  );

  api.post(
    "/drills/:name",
    { schema: { summary: "Run a fire drill", params: z.object({ name: z.string() }) } },
    async ({ params, principal }) => {
      const drill = config.drills.find(({ name }) => name === params.name);
      if (!drill) throw new Refusal("not-found", `There is no drill called ${params.name}.`);
      return { detail: await runDrill(drill, principal.actor, { journal, clock, redact }) };
    },
  );
}
