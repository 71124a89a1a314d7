import { randomUUID } from "node:crypto";
import type { Approval } from "../../src/approvals/approval.ts";
import { type Loop, repeat } from "../../src/core/repeat.ts";
import { MINUTE, SECOND, toInstant } from "../../src/core/time.ts";
import type { IncidentSummary } from "../../src/incidents/incident.ts";
import { refund } from "../speed/guard.ts";
import { type Program, TOKEN } from "../speed/program.ts";
import { SERVICES, type Shop } from "./shop.ts";

const STREAMS = 3;
const STREAM_LIFE_MS = 10 * SECOND;
const LEARNING_MS = MINUTE;

export interface Load {
  readonly counts: Record<"batches" | "guardCalls" | "alerts" | "releases" | "streams", number>;
  readonly errors: readonly unknown[];
  stop(): Promise<void>;
}

/** Everything that a server lives through, a little of each at all times. */
export function startLoad(program: Program, shop: Shop): Load {
  const counts = { batches: 0, guardCalls: 0, alerts: 0, releases: 0, streams: 0 };
  const errors: unknown[] = [];
  const startedAt = Date.now();
  const post = async (path: string, body: object) => JSON.parse(await program.send(path, JSON.stringify(body)));
  const list = async <Item>(path: string): Promise<Item[]> => JSON.parse(await program.send(`/api/v1${path}`)).items;
  const every = (ms: number, work: () => Promise<void>): Loop => repeat(work, ms, (error) => errors.push(error));

  // Each second is sent once, however late, so that a slow answer is not mistaken for a fall in traffic.
  let sentThrough = startedAt;
  async function sendTelemetry(): Promise<void> {
    while (sentThrough + SECOND <= Date.now()) {
      sentThrough += SECOND;
      const batches = SERVICES.flatMap((service) => Object.entries(shop.second(service, sentThrough)));
      await Promise.all(batches.map(([signal, body]) => post(`/v1/${signal}`, body)));
      counts.batches += batches.length;
    }
  }

  async function callTool(): Promise<void> {
    const serial = counts.guardCalls++;
    const call = { agent: "refunds", callId: randomUUID(), tool: "issue_refund", request: `Refund ord-${serial}` };
    const { id, decision } = await post("/api/v1/guard/calls", { ...call, args: refund(serial) });
    if (decision === "allow") await post(`/api/v1/guard/calls/${id}/result`, { result: { receipt: randomUUID() } });
  }

  let firing: { labels: object; startsAt: string; fingerprint: string } | undefined;
  async function toggleAlert(): Promise<void> {
    const status = firing ? "resolved" : "firing";
    const labels = { alertname: "DiskFilling", service: "warehouse", severity: "critical", pod: randomUUID() };
    const alert = firing ?? { labels, startsAt: toInstant(Date.now()), fingerprint: labels.pod };
    await post("/api/v1/alerts/alertmanager", { version: "4", status, alerts: [{ ...alert, status }] });
    firing = firing ? undefined : alert;
    counts.alerts += 1;
  }

  async function releaseBadly(): Promise<void> {
    if (Date.now() - startedAt < LEARNING_MS) return;
    const subject = SERVICES[counts.releases++ % SERVICES.length] ?? "";
    await post("/api/v1/changes", { subject, ...shop.release(subject, true) });
  }

  /** As a person at the console: reads what is open, approves fixes, and closes what was handed over. */
  async function attend(): Promise<void> {
    await list("/subjects");
    const decide = (path: string, body: object) =>
      post(path, body).catch((error) => {
        if (!String(error).includes("gave 409")) throw error;
      });
    for (const { id, digest } of await list<Approval>("/approvals?status=pending"))
      await decide(`/api/v1/approvals/${id}/approve`, { digest });
    for (const { id, phase, openedAt } of await list<IncidentSummary>("/incidents?status=open")) {
      await list(`/incidents/${id}/events`);
      if (phase === "escalated" && openedAt < toInstant(Date.now() - MINUTE))
        await decide(`/api/v1/incidents/${id}/close`, {});
    }
  }

  async function follow(): Promise<void> {
    const signal = AbortSignal.timeout(STREAM_LIFE_MS);
    try {
      const reply = await fetch(`${program.url}/api/v1/stream`, {
        headers: { authorization: `Bearer ${TOKEN}` },
        signal,
      });
      if (!reply.ok) throw new Error(`The stream gave ${reply.status}.`);
      counts.streams += 1;
      await reply.arrayBuffer();
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  const loops = [
    every(SECOND / 4, sendTelemetry),
    every(SECOND / 5, callTool),
    every(40 * SECOND, toggleAlert),
    every(MINUTE, releaseBadly),
    every(5 * SECOND, attend),
    ...Array.from({ length: STREAMS }, () => every(SECOND, follow)),
  ];
  return { counts, errors, stop: async () => void (await Promise.all(loops.map((loop) => loop.stop()))) };
}
