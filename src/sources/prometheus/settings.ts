import { z } from "zod";
import { endpointFields } from "../../core/http.ts";
import { duration, positiveDuration, subjectFields } from "../../core/schemas.ts";

const metricSchema = z
  .strictObject({
    name: z.string().trim().min(1).describe("The metric; for a histogram, without _count. Its words tell its role"),
    kind: z.enum(["level", "counter", "histogram"]).default("level"),
    unit: z.string().default("").describe("Such as s, ms, By or %"),
    by: z
      .array(z.string().regex(/^[a-z_]\w*$/i, "expected a label's name"))
      .default([])
      .describe("Labels whose values are kept apart"),
    where: z.string().optional().describe('Label matchers, such as handler!="/health"'),
    query: z.string().optional().describe("Your own PromQL, in which $window stands for the range of a rate"),
    subject: subjectFields.subject.optional().describe("For a result whose labels name no subject"),
  })
  .refine(({ name, query }) => query || /^[a-z_:][\w:]*$/i.test(name), {
    path: ["name"],
    error: "not a metric's name; an expression goes in `query`",
  })
  .refine(({ query, kind, by, where }) => !query || (kind !== "histogram" && by.length === 0 && !where), {
    path: ["query"],
    error: "runs as it is written, so it takes no `by`, `where` or `kind: histogram`",
  });

export type Metric = z.output<typeof metricSchema>;

export const prometheusSchema = z.strictObject({
  ...endpointFields,
  url: endpointFields.url
    .refine((url) => !/^[^/]*\/\/[^/]*@/.test(url), "put the credential in headers.Authorization, not in the URL")
    .describe("Where /api/v1/query is below. Thanos and Mimir have the same API"),
  scrapeInterval: positiveDuration.prefault("1m").describe("The longest among the targets. Rates are taken over 2.5"),
  lag: duration.prefault("0s").describe("How long samples take to arrive, beyond detection.lateness"),
  where: z.string().optional().describe('Label matchers for every metric but your own queries, such as cluster="a"'),
  detect: z.boolean().default(true).describe("With false, it is read only to investigate and to verify"),
  metrics: z
    .array(metricSchema)
    .default([])
    .describe("Added to the common ones, or in place of those of the same name"),
});

export type PrometheusSettings = z.output<typeof prometheusSchema>;
