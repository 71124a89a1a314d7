import { MIB } from "../../core/bytes.ts";
import { Refusal } from "../../core/errors.ts";

/** What one export request may hold. Lengths are in characters. docs/limits.md states the same figures. */
export const LIMITS = {
  /** Past these the request is refused, since a few bytes on the wire can stand for much memory. */
  bodyBytes: 64 * MIB,
  records: 1_000_000,
  values: 8_000_000,
  /** Past these the record is rejected. */
  nesting: 64,
  buckets: 20_000,
  labels: 256,
  spanAttributes: 100_000,
  /** Past these the text is cut. */
  name: 255,
  error: 1024,
  label: 1024,
  logBody: 64 * 1024,
  attribute: 4 * MIB,
} as const;

export function bodyTooLarge(): Refusal {
  const limit = `${LIMITS.bodyBytes / MIB} MiB`;
  return new Refusal("too-large", `The request is larger than ${limit} uncompressed. Send smaller batches.`);
}
