import { z } from "zod";
import { endpointFields } from "../../core/http.ts";
import { scalingFields } from "../scaling.ts";

export const SERVICE_NAME = /^[a-z](?:[a-z0-9-]{0,47}[a-z0-9])?$/;

const where = {
  project: z.string().regex(/^[a-z0-9][a-z0-9.:-]*$/, "expected a project's id or number"),
  region: z.string().regex(/^[a-z]+(-[a-z]+)+\d+$/, "expected a region, such as europe-west1"),
  service: z.string().regex(SERVICE_NAME, "expected a service's name").optional().describe("Default: the subject"),
  url: endpointFields.url.default("https://run.googleapis.com").describe("Of the Admin API"),
  timeout: endpointFields.timeout,
};

export const cloudRunActionSchema = z.discriminatedUnion("do", [
  z.strictObject({ do: z.literal("rollback"), ...where }),
  z.strictObject({
    ...scalingFields,
    ...where,
    raise: z
      .enum(["maxInstances", "minInstances"])
      .default("maxInstances")
      .describe("Under manual scaling, the fixed count is raised instead"),
  }),
]);

export type CloudRunAction = z.output<typeof cloudRunActionSchema>;
