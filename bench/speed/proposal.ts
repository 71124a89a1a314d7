import { setTimeout as sleep } from "node:timers/promises";
import { ceilTo, MINUTE, SECOND, toMs } from "../../src/core/time.ts";
import { detectionSchema } from "../../src/detect/settings.ts";
import type { Recorded } from "../../src/incidents/events.ts";
import { generateOutage } from "../outages/generate.ts";
import type { Case, Figure } from "./case.ts";
import { moved, requestsOf } from "./history.ts";
import { nightdesk, type Program, running } from "./program.ts";

/**
 * An outage under default settings, on the real clock. To spare most of the wait, it has already begun: what lies in the
 * past is stored, the server catches up, and the rest is sent as it happens.
 */

const { bucket, lateness } = detectionSchema.parse({});
const HISTORY_MINUTES = 10;
const LINES_A_REQUEST = 50;
/** The server has at least this long to store the past and catch up. */
const HEAD_START_MS = 15 * SECOND;

/** When the latest record of a line ended. */
function endOf(line: string): number {
  return Math.max(...Array.from(line.matchAll(/UnixNano":"(\d+)\d{6}"/g), ([, ms]) => Number(ms)));
}

async function eventsUpToProposal(program: Program, subject: string): Promise<Recorded[] | undefined> {
  const incidents: { id: string; subject: string }[] = JSON.parse(await program.send("/api/v1/incidents")).items;
  const id = incidents.find((one) => one.subject === subject)?.id;
  const events: Recorded[] = id ? JSON.parse(await program.send(`/api/v1/incidents/${id}/events`)).items : [];
  return events.some(({ type }) => type === "approval.requested") ? events : undefined;
}

function partsOf(events: readonly Recorded[], onset: number): [string, number][] {
  const at = (wanted: Recorded["type"]): number => toMs(events.find(({ type }) => type === wanted)?.at ?? "");
  const [opening] = events;
  const fired = toMs((opening?.type === "incident.opened" && opening.signals[0].breach?.firedAt) || "");
  return [
    ["until its bucket ends", ceilTo(onset, bucket) - onset],
    ["confirmation by later buckets", fired - ceilTo(onset, bucket)],
    ["lateness", lateness],
    ["the pulse and the pass", at("incident.opened") - fired - lateness],
    ["investigation and planning, which are one step", at("approval.requested") - at("incident.opened")],
    ["in all", at("approval.requested") - onset],
  ];
}

function proposalAmong(services: number): Promise<Figure[]> {
  const system = { seed: 7, services, minutes: HISTORY_MINUTES + 4, faultMinutes: 4, signals: ["traces"] } as const;
  const outage = generateOutage({ ...system, faults: ["exceptions"], spansPerMinute: 50 * services });
  const [{ subject = "", faultClass = "", onset: planned = "" } = {}] = outage.truth;
  const recorded = Array.from(outage.lines, (line) => ({ line, end: endOf(line) }));
  const action = {
    name: "restart",
    target: { subject, environment: "production" },
    suits: [faultClass],
    command: { run: ["true"] },
  };
  const launch = nightdesk({ actions: [action] });
  return running(launch, async (program) => {
    // In the middle of a bucket, as it is on average. No rule fires on fewer than two.
    const onset = ceilTo(Date.now() + HEAD_START_MS - lateness, bucket) - 1.5 * bucket;
    const shift = onset - toMs(planned);
    let sent = Number.NEGATIVE_INFINITY;
    const sendWhatHasHappened = async (): Promise<void> => {
      const [from, to] = [sent, Date.now() - shift];
      sent = to;
      const lines = recorded.filter(({ end }) => end > from && end <= to).map(({ line }) => moved(line, shift, 0));
      for (let first = 0; first < lines.length; first += LINES_A_REQUEST)
        for (const { route, body } of requestsOf(lines.slice(first, first + LINES_A_REQUEST)))
          await program.send(route, body);
    };
    await sendWhatHasHappened();
    await program.stop();
    await program.start(await launch(program));
    while (Date.now() < onset + 4 * MINUTE) {
      await sleep(SECOND);
      await sendWhatHasHappened();
      const events = await eventsUpToProposal(program, subject);
      if (!events) continue;
      return partsOf(events, onset).map(([part, ms]) => ({
        label: `${services} services, ${part}`,
        value: ms / SECOND,
        unit: "s",
      }));
    }
    throw new Error(`No fix was proposed for ${subject}.`);
  });
}

export const timeToProposal: Case = {
  measure: async () => [...(await proposalAmong(12)), ...(await proposalAmong(120))],
};
