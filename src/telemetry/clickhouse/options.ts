import type { Retention } from "../settings.ts";
import type { Address } from "./address.ts";

/** What each worker thread is started with. */
export interface ThreadOptions {
  readonly id: string;
  readonly address: Address;
  readonly bucketMs: number;
  readonly latenessMs: number;
  readonly retention: Retention;
}
