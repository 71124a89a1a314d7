import { userInfo } from "node:os";
import { approvalText } from "../src/cli/approval-text.ts";
import { confirm } from "../src/cli/decide.ts";
import { bold, dim, print } from "../src/cli/output.ts";
import { Refusal } from "../src/core/errors.ts";
import type { Incident } from "../src/incidents/incident.ts";
import { causeOf, pendingApproval } from "../src/incidents/status.ts";
import { type Demo, signInAs } from "./demo.ts";
import { Narrator } from "./narrator.ts";
import { welcome } from "./welcome.ts";

export type Answer = "approve" | "reject";

/** One drill in the terminal, from a healthy shop to the postmortem. With no `answer`, it asks. */
export async function play(demo: Demo, drill: string, answer: Answer | undefined): Promise<void> {
  const person = await signInAs(demo.api, userInfo().username);
  const narrator = new Narrator(demo.api);
  const follow = (what: string, isThere: (incident: Incident) => boolean): Promise<Incident> =>
    demo.until(what, async () => (await narrator.catchUp()).find((one) => one.resolution !== "merged" && isThere(one)));

  await welcome(demo);
  await demo.learned();
  const { title, description } = await demo.runDrill(drill);
  print(`\n${bold(`${title}.`)} ${description}\n${dim("Nightdesk is not told. It sees only telemetry and probes.")}\n`);

  for (;;) {
    const incident = await follow(
      "Nightdesk",
      (one) => Boolean(one.resolution || pendingApproval(one)) || isStuck(one),
    );
    if (incident.resolution)
      return print(`\n${(await demo.api.text(`/incidents/${incident.id}/postmortem`)).trimEnd()}`);
    const approval = pendingApproval(incident);
    if (!approval || incident.escalation)
      throw new Refusal("conflict", `The fault is not fixed. ${incident.escalation}`);

    const claims = causeOf(incident.diagnosis)?.claims.map(({ text }) => `  - ${text}`) ?? [];
    print(`\n${[bold(`Cause: ${incident.subject}`), ...claims].join("\n")}\n\n${approvalText(approval)}\n`);
    const verb = answer ?? (await ask());
    if (!verb) return print("Nothing was changed. Add --approve or --deny to answer without a terminal.");
    await person.post(`/approvals/${approval.id}/${verb}`, { digest: approval.digest }).catch(async (error) => {
      // Newer data may have withdrawn it meanwhile, and then there is another to decide.
      if (pendingApproval(await demo.api.get<Incident>(`/incidents/${incident.id}`))?.id === approval.id) throw error;
    });
    const rejected = ({ approvals }: Incident): boolean => approvals.some(({ status }) => status === "rejected");
    if (verb === "reject" && (await narrator.catchUp()).some(rejected))
      return print("\nNothing was changed, and the fault goes on.");
  }
}

/** Nightdesk has handed over, and has no second look planned. */
function isStuck({ phase, recheckAt, investigating }: Incident): boolean {
  return phase === "escalated" && !recheckAt && !investigating;
}

async function ask(): Promise<Answer | undefined> {
  if (!process.stdin.isTTY) return undefined;
  return (await confirm("Approve?")) ? "approve" : "reject";
}
