import { z } from "zod";
import { entryName } from "./catalogue.ts";
import { httpEffect, httpSchema } from "./http.ts";

/** A call that breaks something on purpose. Only a person runs one, and detection and diagnosis never hear of it. */
export const drillSchema = z
  .strictObject({ name: entryName, title: z.string().min(1), description: z.string().default(""), http: httpSchema })
  // `target` puts what it calls into the configuration's digest, which cannot see into an effect.
  .transform(({ http, ...drill }) => ({
    ...drill,
    target: [http.method, http.url, http.body],
    effect: httpEffect(http),
  }))
  .refine(({ effect }) => effect.placeholders.length === 0, { error: "a drill takes no arguments", path: ["http"] });

export type Drill = z.output<typeof drillSchema>;
