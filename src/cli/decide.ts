import { createInterface } from "node:readline/promises";
import type { Command } from "commander";
import type { InboxApproval } from "../approvals/approval.ts";
import type { ApprovalView } from "../approvals/endorsements.ts";
import { Refusal } from "../core/errors.ts";
import type { Incident } from "../incidents/incident.ts";
import { awaited } from "../incidents/status.ts";
import { approvalTable, approvalText, questionText } from "./approval-text.ts";
import { Client } from "./client.ts";
import { incidentPath } from "./incidents.ts";
import { print, printJson } from "./output.ts";
import { idPath, type ListOptions, limitOption, type RemoteOptions, remoteCommand, show, showList } from "./remote.ts";

const isApprovalId = (id: string): boolean => /^\s*apr-/i.test(id);

export function register(program: Command): void {
  remoteCommand(program, "approvals", "list what is waiting for a person")
    .option("--all", "list the latest approvals instead, with who decided them")
    .addOption(limitOption().implies({ all: true }))
    .action(async (options: ListOptions & { all?: boolean }) => {
      const client = await Client.connect(options);
      if (options.all)
        return showList(
          options,
          await client.first<InboxApproval>("/approvals", options.limit),
          approvalTable,
          "No approvals.",
        );
      const items = await client.all<InboxApproval>("/approvals?status=pending");
      showList(options, { items }, () => items.map(questionText).join("\n\n"), "Nothing is waiting.");
    });

  remoteCommand(program, "approve <id> [note]", "approve a held call or a proposal, by its id or its incident's")
    .option("-y, --yes", "do not ask first")
    .option("--except <calls...>", "the ids of calls to leave out of an undo or a review")
    .action(
      async (id: string, note: string | undefined, options: RemoteOptions & { yes?: boolean; except?: string[] }) => {
        const client = await Client.connect(options);
        const approval = await findApproval(client, id);
        if (!options.json && approval.status === "pending") print(approvalText(approval));
        // An incident's proposal may have changed since the person read it; an approval's own id cannot.
        const ask = !options.yes && !options.json && !isApprovalId(id) && process.stdin.isTTY;
        if (ask && !(await confirm("Approve?"))) throw new Refusal("conflict", "Nothing was approved.");
        await decide(client, approval, "approve", note, options);
      },
    );

  remoteCommand(program, "reject <id> [note]", "reject a held call or a proposal, by its id or its incident's").action(
    async (id: string, note: string | undefined, options: RemoteOptions) => {
      const client = await Client.connect(options);
      await decide(client, await findApproval(client, id), "reject", note, options);
    },
  );

  remoteCommand(program, "redirect <id> <note...>", "send an incident back to be investigated, with a note").action(
    async (id: string, words: string[], options: RemoteOptions) => {
      const client = await Client.connect(options);
      const note = words.join(" ");
      if (isApprovalId(id)) return decide(client, await findApproval(client, id), "redirect", note, options);
      const incident = await client.post<Incident>(`${incidentPath(id)}/redirect`, { note });
      show(options, incident, () => `Redirected. Follow it with: nightdesk watch ${incident.id}`);
    },
  );
}

async function findApproval(client: Client, id: string): Promise<InboxApproval> {
  if (isApprovalId(id)) return client.get(idPath("approvals", id));
  const incident = await client.get<Incident>(incidentPath(id));
  // Approving a fix accepts its finding too, so the finding is meant only when it waits alone.
  const remedies = awaited(incident).filter(({ request }) => request.kind !== "finding");
  const [pending, ...others] = remedies.length > 0 ? remedies : awaited(incident);
  if (others.length > 0) {
    throw new Refusal(
      "conflict",
      `${incident.id} has several questions waiting. Name one: ${awaited(incident)
        .map(({ id }) => id)
        .join(", ")}.`,
    );
  }
  if (!pending) throw new Refusal("conflict", `${incident.id} is ${incident.phase}, and has no proposal waiting.`);
  return pending;
}

async function decide(
  client: Client,
  { id, digest }: InboxApproval,
  verb: string,
  note: string | undefined,
  { json, except }: RemoteOptions & { except?: string[] },
): Promise<void> {
  const approval = await client.post<ApprovalView>(`/approvals/${id}/${verb}`, { digest, note, except });
  if (json) printJson(approval);
  else if (approval.quorum) print(`${approval.id} is still pending. ${approval.quorum.text}`);
  else if (approval.request.kind === "call") print(`${approval.id} is ${approval.status}.`);
  else print(`${approval.id} is ${approval.status}. Follow it with: nightdesk watch ${approval.owner}`);
}

export async function confirm(question: string): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  const answer = await terminal.question(`${question} [y/N] `).catch(() => "");
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}
