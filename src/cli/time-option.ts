import { Refusal } from "../core/errors.ts";
import { type Instant, toInstant } from "../core/time.ts";

/** A length of time means that long ago. The schemas load only when there is something to parse. */
export async function timeOf(option: string, text: string | undefined): Promise<Instant | undefined> {
  if (text === undefined) return undefined;
  const { duration, instant } = await import("../core/schemas.ts");
  const ago = duration.safeParse(text);
  const time = ago.success ? toInstant(Math.max(0, Date.now() - ago.data)) : instant.safeParse(text).data;
  if (time) return time;
  throw new Refusal(
    "invalid",
    `${option}: expected a time, such as 2027-01-02T14:05:00Z, or how long ago, such as 24h.`,
  );
}
