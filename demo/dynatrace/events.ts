import { randomUUID } from "node:crypto";
import { z } from "zod";
import type { Grail } from "./grail.ts";
import { timestamp } from "./values.ts";

/** The event types that open a problem, with its category. The stand-in has no Davis, so nothing else opens one. */
const CATEGORIES: Readonly<Record<string, string>> = {
  AVAILABILITY_EVENT: "AVAILABILITY",
  ERROR_EVENT: "ERROR",
  PERFORMANCE_EVENT: "SLOWDOWN",
  RESOURCE_CONTENTION_EVENT: "RESOURCE",
  CUSTOM_ALERT: "CUSTOM",
};
const INFORMATIVE = ["CUSTOM_ANNOTATION", "CUSTOM_CONFIGURATION", "CUSTOM_DEPLOYMENT", "CUSTOM_INFO"];

export const eventSchema = z.strictObject({
  eventType: z.enum([...INFORMATIVE, ...Object.keys(CATEGORIES)]),
  title: z.string().min(1),
  entitySelector: z
    .string()
    .regex(/^(type|entityId)\(/, "an entity selector needs a type or an id")
    .optional(),
  properties: z.record(z.string().max(100), z.string().max(4096)).default({}),
  startTime: z.int().optional(),
  endTime: z.int().optional(),
});

export class Events {
  readonly #grail: Grail;
  readonly #open = new Map<string, { id: string; display: string; start: number }>();
  #problems = 0;

  constructor(grail: Grail) {
    this.#grail = grail;
  }

  /** The same event again keeps its problem open, or closes it if it has an `endTime`. */
  ingest({
    eventType,
    title,
    entitySelector = "",
    properties,
    startTime,
    endTime,
  }: z.output<typeof eventSchema>): string {
    const time = this.#grail.now();
    const [id, start] = [randomUUID(), startTime ?? time];
    const common = { ...properties, timestamp: timestamp(time), "event.name": title };
    const event = { ...common, "event.id": id, "event.type": eventType, "event.start": timestamp(start) };
    this.#grail.add("events", [{ time, row: event }]);
    const category = CATEGORIES[eventType];
    if (!category) return id;

    const key = JSON.stringify([eventType, title, entitySelector]);
    const problem = this.#open.get(key) ?? { id, display: `P-${++this.#problems}`, start };
    if (endTime === undefined) this.#open.set(key, problem);
    else this.#open.delete(key);
    const named = /entityName(?:\.equals)?\("((?:[^"~]|~.)*)"\)/.exec(entitySelector)?.[1]?.replace(/~(.)/g, "$1");
    const row = {
      ...common,
      "event.id": problem.id,
      display_id: problem.display,
      "event.category": category,
      "event.status": endTime === undefined ? "ACTIVE" : "CLOSED",
      "event.start": timestamp(problem.start),
      "event.end": endTime === undefined ? null : timestamp(endTime),
      affected_entity_names: named === undefined ? null : [named],
    };
    this.#grail.add("dt.davis.problems", [{ time, row }]);
    return id;
  }
}
