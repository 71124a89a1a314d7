import type { FastifyReply } from "fastify";
import { SECOND } from "../core/time.ts";

const SIGN_OF_LIFE_MS = 20 * SECOND;

/** For work that grows with the store. Interim replies keep the client from taking the silence for a dead server. */
export async function patiently<Result>(
  { raw }: FastifyReply,
  work: (abandoned: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const abandoned = new AbortController();
  raw.once("close", () => abandoned.abort());
  const timer = setInterval(() => raw.writeProcessing(), SIGN_OF_LIFE_MS);
  try {
    return await work(abandoned.signal);
  } finally {
    clearInterval(timer);
  }
}
