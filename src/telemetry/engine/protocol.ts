import type { RefusalKind } from "../../core/errors.ts";
import type { Payload, TelemetryStore } from "../store.ts";

/** What passes between the store and its worker thread. */

export type Calls = Omit<TelemetryStore, "id" | "ingest" | "close" | "toolCalls" | "modelCalls">;

export type Job =
  | { readonly kind: "ingest"; readonly payload: Payload }
  | { readonly kind: "call"; readonly method: keyof Calls; readonly args: readonly unknown[] }
  /** Answered with the store's id, once it is open. */
  | { readonly kind: "ready" }
  | { readonly kind: "close" };

export type Request = Job & { readonly id: number; readonly now: number };

export type Reply =
  | { readonly id: number; readonly value: unknown }
  | { readonly id: number; readonly refusal: RefusalKind; readonly message: string };

/** The worker's last message when it cannot go on. It answers every job that is still waiting. */
export interface Failure {
  readonly refusal: RefusalKind;
  readonly message: string;
}
