import type { JsonObject } from "../core/json.ts";
import type { Instant } from "../core/time.ts";

/** A stored query and its result. It outlives the telemetry that it was read from. */
export interface Evidence<Result = unknown> {
  readonly id: string;
  /** The name of a read in the registry. With `input`, it is the query to run again. */
  readonly read: string;
  readonly input: JsonObject;
  /** What gives this result in a vendor's own language, such as DQL. */
  readonly queries?: readonly string[];
  readonly takenAt: Instant;
  readonly outcome: Outcome<Result>;
}

export type Outcome<Result> =
  | { readonly kind: "found" | "empty"; readonly result: Result }
  | { readonly kind: "failed"; readonly reason: string; readonly erased?: true };
