import { createHmac } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { z } from "zod";
import { Refusal } from "../core/errors.ts";
import { isSameSignature, requireRecent } from "../core/signature.ts";

const header = z.string().trim().min(1).toLowerCase();

export const grafanaSchema = z.strictObject({
  secret: z.string().min(1).describe("The contact point's HMAC secret. A message signed with it needs no token"),
  header: header.prefault("X-Grafana-Alerting-Signature"),
  timestampHeader: header.optional().describe("As set in the contact point. With it, old messages are refused"),
});

export type GrafanaSigning = z.output<typeof grafanaSchema>;

export function checkSignature(signing: GrafanaSigning, headers: IncomingHttpHeaders, body: Buffer, now: number): void {
  const hmac = createHmac("sha256", signing.secret);
  if (signing.timestampHeader) {
    const seconds = headers[signing.timestampHeader];
    requireRecent(signing.timestampHeader, seconds, now);
    hmac.update(`${seconds}:`);
  }
  const [wanted, given] = [hmac.update(body).digest(), Buffer.from(String(headers[signing.header]), "hex")];
  if (isSameSignature(given, wanted)) return;
  throw new Refusal(
    "unauthenticated",
    "The signature is wrong. grafana.secret and grafana.timestampHeader must match the contact point's.",
  );
}
