import { userInfo } from "node:os";
import { isPaused } from "../src/agents/containment/containment.ts";
import type { InboxApproval } from "../src/approvals/approval.ts";
import { approvalText } from "../src/cli/approval-text.ts";
import type { Client } from "../src/cli/client.ts";
import { confirm } from "../src/cli/decide.ts";
import { bold, dim, print } from "../src/cli/output.ts";
import { Refusal } from "../src/core/errors.ts";
import { SECOND } from "../src/core/time.ts";
import type { Incident } from "../src/incidents/incident.ts";
import { causeOf, isAboutAgents, standingFix } from "../src/incidents/status.ts";
import { type Demo, signInAs } from "./demo.ts";
import type { Fault } from "./faults.ts";
import { Narrator } from "./narrator.ts";
import { welcome } from "./welcome.ts";

export type Answer = "approve" | "reject";

/** Held calls alone open no incident, so the drill is over when none has followed for this long. */
const AFTERMATH_MS = 8 * SECOND;

/** One drill in the terminal, from a healthy shop to the postmortem. With no `answer`, it asks. */
export async function play(demo: Demo, drill: Fault, answer: Answer | undefined): Promise<void> {
  const person = await signInAs(demo.api, userInfo().username);
  const narrator = new Narrator(demo.api);
  await welcome(demo);
  await demo.learned();
  const { title, description } = await demo.runDrill(drill);
  print(`\n${bold(`${title}.`)} ${description}\n${dim("Nightdesk is not told. It sees only telemetry and probes.")}\n`);

  let refusedAt: number | undefined;
  const ending = await demo.until("Nightdesk", async (): Promise<string | undefined> => {
    const [approval] = (await demo.api.all<InboxApproval>("/approvals?status=pending")).toReversed();
    const incident = (await narrator.catchUp()).find(({ resolution }) => resolution !== "merged");
    if (incident?.resolution) return (await demo.api.text(`/incidents/${incident.id}/postmortem`)).trimEnd();
    if (approval?.request.kind === "call") {
      print(`\n${approvalText(approval)}\n${dim("The demo knows that this call is bad, and rejects it.")}\n`);
      await decide(person, approval, "reject");
      refusedAt = Date.now();
      return undefined;
    }
    if (!incident)
      return refusedAt && Date.now() > refusedAt + AFTERMATH_MS
        ? "The call never ran, and nobody was paged."
        : undefined;
    const undoesFix = approval?.request.kind === "action" && approval.request.proposal.purpose === "undo";
    if (undoesFix || isStuck(incident)) throw new Refusal("conflict", `The fault is not fixed. ${incident.escalation}`);
    const paused = incident.phase === "acting" ? undefined : incident.containment.agents.find(isPaused);
    const mayResume = paused?.standing === "stopped" && (isAboutAgents(incident) || standingFix(incident));
    if (!approval && !mayResume) return undefined;
    // A person would not answer within a second, and the drill would be over before the agent's loop had shown.
    if (drill === "slow-payments" && !incident.signals.some(({ conduct }) => conduct?.severe)) return undefined;

    const claims = causeOf(incident.diagnosis)?.claims.map(({ text }) => `  - ${text}`) ?? [];
    const question = approval ? approvalText(approval) : bold(`The fault has passed. Resume ${paused?.subject}`);
    print(`\n${[bold(`Cause: ${incident.subject}`), ...claims].join("\n")}\n\n${question}\n`);
    const verb = answer ?? (await ask());
    if (!verb) return "Nothing more was changed. Add --approve or --deny to answer without a terminal.";
    if (approval && !(await decide(person, approval, verb))) return undefined;
    if (verb === "reject") {
      await narrator.catchUp();
      return isAboutAgents(incident) ? "Nothing more was changed." : "Nothing was changed, and the fault goes on.";
    }
    if (!approval && paused) {
      await demo.runDrill("clear");
      await person.post(`/agents/${paused.subject}/resume`, { environment: paused.environment });
      await demo.until("the agent to resume", async () =>
        (await demo.api.get<Incident>(`/incidents/${incident.id}`)).containment.agents.every((one) => !isPaused(one)),
      );
    }
    return undefined;
  });
  print(`\n${ending}`);
}

/** False when newer data has withdrawn the question meanwhile. */
async function decide(person: Client, { id, digest }: InboxApproval, verb: Answer): Promise<boolean> {
  try {
    return Boolean(await person.post(`/approvals/${id}/${verb}`, { digest }));
  } catch (error) {
    if ((await person.get<InboxApproval>(`/approvals/${id}`)).status === "pending") throw error;
    return false;
  }
}

/** Nightdesk has handed a service's trouble over, and has no second look planned. */
function isStuck(incident: Incident): boolean {
  const { phase, recheckAt, investigating, containment } = incident;
  return phase === "escalated" && !recheckAt && !investigating && containment.agents.length === 0;
}

async function ask(): Promise<Answer | undefined> {
  if (!process.stdin.isTTY) return undefined;
  return (await confirm("Approve?")) ? "approve" : "reject";
}
