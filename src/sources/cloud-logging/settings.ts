import { z } from "zod";
import { endpointFields } from "../../core/http.ts";

export const cloudLoggingSchema = z.strictObject({
  project: z
    .string()
    .regex(/^[a-z0-9][a-z0-9.:-]*$/, "expected a project's id, such as shop-prod")
    .describe("The project whose logs are read"),
  environment: z.string().max(255).optional().describe("Of all that the project logs. Default: subjects.environment"),
  filter: z.string().max(10_000).optional().describe("Added to every query, in the Logging query language"),
  url: endpointFields.url.default("https://logging.googleapis.com"),
  timeout: endpointFields.timeout,
});

export type CloudLoggingSettings = z.output<typeof cloudLoggingSchema>;
