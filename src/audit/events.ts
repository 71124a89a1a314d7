import { plural } from "../core/format.ts";
import type { JsonObject } from "../core/json.ts";
import type { Instant } from "../core/time.ts";
import type { Stamp } from "../state/journal.ts";

/** A digest of the guard's rulings in a range of the ledger's rows, all from one hour. */
export interface Seal {
  readonly type: "rulings.sealed";
  readonly firstRow: number;
  readonly lastRow: number;
  /** The time of the first. */
  readonly from: Instant;
  readonly count: number;
  readonly digest: string;
  /** In base64, a bit for each row from the first: set where telemetry alone had shown the call. */
  readonly observed?: string;
}

export interface Expiry {
  readonly type: "rulings.expired";
  readonly before: Instant;
}

/** Accounts for data that was erased: the position of each entry, and the digest of what is left of it. */
export interface Rewrite {
  readonly type: "entries.rewritten";
  readonly cause: "request" | "retention";
  readonly entries: readonly (readonly [position: number, digest: string])[];
}

/** The last line of an export. `digest` is of the entries that were redacted in it. */
export interface Exported {
  readonly type: "audit.exported";
  readonly redacted: number;
  readonly digest: string;
}

export interface ConfigurationEvent {
  readonly type: "configuration.changed";
  readonly digest: string;
  /** The digest of each section. */
  readonly sections: Readonly<Record<string, string>>;
  /** The sections that differ from the last record. Absent in the first. */
  readonly changed?: readonly string[];
  readonly summary: JsonObject;
}

export type AuditEvent = Seal | Expiry | Rewrite | Exported | ConfigurationEvent;

export const SEALS = "seals";
export const EXPIRIES = "expiries";
export const REWRITES = "rewrites";
export const EXPORTS = "exports";
export const CONFIGURATION = "configuration";

/** The chain's own upkeep. It holds no text from outside, and is no news to anyone. */
export function isUpkeep({ stream }: { readonly stream: string }): boolean {
  return stream === SEALS || stream === EXPIRIES || stream === REWRITES;
}

export function describeAuditEvent(event: AuditEvent & Stamp): string {
  switch (event.type) {
    case "rulings.sealed":
      return `Sealed ${plural(event.count, "ruling")} of the guard.`;
    case "rulings.expired":
      return `The guard's rulings from before ${event.before} passed their retention.`;
    case "entries.rewritten": {
      const why = event.cause === "request" ? "on request" : "that passed its retention";
      return `Erased data ${why} from ${plural(event.entries.length, "entry", "entries")}.`;
    }
    case "configuration.changed": {
      const changes = event.changed ? `, which changes: ${event.changed.join(", ")}` : "";
      return `Started with configuration ${event.digest.slice(0, 12)}${changes}.`;
    }
    case "audit.exported":
      return `${event.actor} exported the audit log.`;
  }
}
