import { z } from "zod";
import { pageOfList } from "../../core/page.ts";
import { positiveDuration } from "../../core/schemas.ts";
import type { Window } from "../../core/time.ts";
import { recapsIn } from "../../incidents/past/past.ts";
import type { Nightdesk } from "../../nightdesk.ts";
import { insightsIn } from "../../reports/insights.ts";
import { recommendationsFrom } from "../../reports/recommendations/recommendations.ts";
import { type Api, paging } from "../api.ts";

const over = positiveDuration.prefault("30d");

export function insightRoutes(api: Api, { journal: { db }, config, clock }: Nightdesk): void {
  const latest = (ms: number): Window => ({ from: Math.max(0, clock() - ms), to: clock() });

  api.get(
    "/insights",
    {
      config: { allow: "viewer" },
      schema: { summary: "Get times, money, verdicts and recurring causes", querystring: z.object({ over }) },
    },
    ({ query }) => insightsIn(db, config, latest(query.over)),
  );

  api.get(
    "/recommendations",
    {
      config: { allow: "viewer" },
      schema: { summary: "List what recurring causes suggest", querystring: paging.extend({ over }) },
    },
    async ({ query }) => {
      const window = latest(query.over);
      return pageOfList(await recommendationsFrom(await recapsIn(db, window), db, config, window), query);
    },
  );
}
