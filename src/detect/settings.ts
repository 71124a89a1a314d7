import { z } from "zod";
import { duration, instant, positiveDuration, subjectFields } from "../core/schemas.ts";
import { DAY, MINUTE, SECOND } from "../core/time.ts";

export const WEEKDAYS = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"] as const;

const TARGET = "expected a percentage from 50% to below 100%, such as 99.9%";

/** Parses to a share. Below 50 is refused, because 0.999 is far likelier a slip for 99.9% than a wish. */
const target = z
  .union([z.number(), z.string().transform((text) => Number(text.replace(/%\s*$/, "")))], { error: TARGET })
  .refine((percent) => percent >= 50 && percent < 100, TARGET)
  .transform((percent) => percent / 100);

/** With `latency`, a good request is one that is faster than that. Without, it is one that does not fail. */
const objective = z.strictObject({
  ...subjectFields,
  operation: z.string().min(1).optional(),
  target,
  latency: positiveDuration.optional(),
  period: duration.refine((ms) => ms >= DAY, "must be at least 1d").prefault("30d"),
});

const timeOfDay = z
  .string()
  .regex(/^([01]?\d|2[0-3]):[0-5]\d$/, 'expected a time of day, such as "02:30"')
  .transform((text) => (Number(text.slice(0, -3)) * 60 + Number(text.slice(-2))) * MINUTE);

const zone = z.string().refine((timeZone) => {
  try {
    return Boolean(new Intl.DateTimeFormat("en-US", { timeZone }));
  } catch {
    return false;
  }
}, "expected a time zone, such as Europe/Berlin or UTC");

const weekly = z.strictObject({
  days: z
    .array(z.string().toLowerCase().pipe(z.enum(WEEKDAYS)))
    .min(1)
    .default([...WEEKDAYS]),
  at: timeOfDay,
  for: positiveDuration.refine((ms) => ms <= DAY, "must be at most 1d"),
  zone,
});

/** A part of the subject that is left out matches everything. */
const maintenanceWindow = z
  .strictObject({
    subject: z.string().min(1).optional(),
    environment: z.string().optional(),
    namespace: z.string().optional(),
    from: instant.optional(),
    to: instant.optional(),
    repeat: weekly.optional(),
  })
  .refine(({ from, to, repeat }) => repeat || (from && to), "needs `from` and `to`, or `repeat`")
  .refine(({ from, to }) => !from || !to || from < to, { error: "must be later than `from`", path: ["to"] });

export const detectionSchema = z.strictObject({
  bucket: duration
    .refine((ms) => ms % SECOND === 0 && (5 * MINUTE) % ms === 0, "must be whole seconds that divide 5m, such as 30s")
    .prefault("30s"),
  /** How long after its end a bucket is judged. */
  lateness: duration.prefault("30s"),
  /** How much history a series needs before it is judged. */
  learning: positiveDuration.prefault("2m"),
  objectives: z.array(objective).default([]),
  maintenance: z.array(maintenanceWindow).default([]),
});

export type DetectionSettings = z.output<typeof detectionSchema>;
export type Objective = z.output<typeof objective>;
export type MaintenanceWindow = z.output<typeof maintenanceWindow>;
