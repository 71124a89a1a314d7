import type { Instant } from "../core/time.ts";
import type { Health } from "../detect/signal.ts";
import type { Recorded } from "../incidents/events.ts";
import type { SubjectInfo } from "../sources/source.ts";

/** The shapes that the API adds to the domain's own, shared with the console and the CLI. */

export interface Page<Item> {
  readonly items: readonly Item[];
  /** Pass it as `cursor` for the next page. Absent on the last. */
  readonly nextCursor?: string;
}

export interface ErrorBody {
  readonly error: string;
}

export interface SessionView {
  readonly actor: string;
  readonly version: string;
}

export interface SubjectView {
  readonly name: string;
  readonly environment: string;
  readonly namespace: string;
  readonly kind: SubjectInfo["kind"];
  readonly version: string;
  readonly health: Health;
  readonly lastSeenAt: Instant;
  /** Over the last few closed buckets. Null when it served no request in them. */
  readonly traffic: Traffic | null;
  readonly incidentId?: string;
}

export interface Traffic {
  readonly perSecond: number;
  readonly errorRate: number;
  readonly p95Ms: number;
}

/** An event with the sentence that the feed, the CLI and the postmortem all show for it. */
export type TimelineEntry = Recorded & { readonly text: string; readonly evidence: readonly string[] };

/** A fire drill that the operator declared: a button that breaks something on purpose. */
export interface DrillView {
  readonly name: string;
  readonly title: string;
  readonly description: string;
}
