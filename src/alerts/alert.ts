import type { SubjectRef } from "../core/subject.ts";
import type { Severity, SignalKind } from "../detect/signal.ts";
import type { Labels } from "../sources/naming.ts";

/** One alert or problem of an outside system, in the one form that intake knows. Times are epoch milliseconds. */
export interface Alert {
  /** As people know it, such as "Alertmanager". */
  readonly vendor: string;
  /** The same each time that the vendor sends it. With `startsAt`, it is one occurrence. */
  readonly id: string;
  readonly status: "firing" | "resolved";
  /** The rule or title. Alerts of one vendor, name and subject make one signal. */
  readonly name: string;
  readonly summary?: string;
  readonly severity: Severity;
  /** Default: "behaviour". */
  readonly kind?: SignalKind;
  /** Default: when it was first received. */
  readonly startsAt?: number;
  readonly labels: Labels;
  /** The vendor's name for what is in trouble. Without it, the labels name the subject. */
  readonly entity?: string;
  /** The vendor's own page about it. */
  readonly url?: string;
  /** The vendor's group, by which alerts that were cut from a message can be resolved. */
  readonly group?: string;
  /** How many alerts the vendor cut from the message that held this one. */
  readonly cut?: number;
}

/** An alert as intake keeps it. */
export interface StoredAlert extends Alert {
  readonly startsAt: number;
  readonly about: SubjectRef;
}

/** What a signal says of the alerts behind it, as they stood when it was raised. */
export interface AlertFacts {
  readonly vendor: string;
  readonly name: string;
  readonly count: number;
  /** Those that all of them share. */
  readonly labels: Labels;
  readonly url?: string;
}
