import { hash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { MINUTE, SECOND } from "../../src/core/time.ts";
import { guardedAgent } from "./agents.ts";
import { listen } from "./loopback.ts";
import { traces } from "./otlp.ts";
import { BAD, startPayments } from "./payments.ts";
import { openStage } from "./stage.ts";

/** A server with a service that can be rolled back, and an agent whose refunds can be undone. */
export async function openNight(more: object = {}, environment = {}) {
  const undone: string[] = [];
  const shop = await listen((request, response) => response.end(void undone.push(request.url)));
  onTestFinished(shop.close);
  const payments = await startPayments();
  const refund = {
    ...{ value: "args.amount", currency: "USD", beneficiary: "args.customer" },
    limits: { value: "100 USD", decision: "hold" },
    undo: { arguments: { customer: "args.customer" }, http: { url: `${shop.url}/{customer}` } },
  };
  const config = { ...payments.declared(), agents: [{ name: "refunds", tools: { refund } }], ...more };
  const senders = [];
  const stage = await openStage(config, senders, environment);
  let trace = 1e6;
  return {
    stage,
    payments,
    config,
    undone,
    agent: await guardedAgent(stage),
    pending: async (kind: string) =>
      (await stage.api.get("/approvals?status=pending")).items.find(({ request }) => request.kind === kind),
    /** Leaves its rollback waiting for a person. */
    async outage() {
      senders.push(payments);
      await stage.pass(10 * MINUTE);
      payments.release(BAD);
      await stage.pass(3 * MINUTE, MINUTE);
      senders.pop();
    },
    /** Refunds over the limit that went past the guard. Leaves their undo waiting for a person. */
    async rogue(...calls: object[]) {
      const spans = calls.map((args, index) => ({
        ...{ service: "refunds", trace: ++trace, id: 1, kind: "internal", name: "execute_tool refund" },
        ...{ start: stage.now() + index * SECOND, ms: 5 },
        attributes: {
          "gen_ai.operation.name": "execute_tool",
          "gen_ai.agent.name": "refunds",
          "gen_ai.tool.name": "refund",
          "gen_ai.tool.call.arguments": JSON.stringify({ amount: 500, ...args }),
        },
      }));
      await stage.server.nightdesk.telemetry.ingest(traces(...spans));
      for (const ms of [10 * SECOND, MINUTE]) {
        await stage.server.nightdesk.filler.fill();
        await stage.pass(ms);
        await stage.settle();
      }
    },
  };
}

/** Reads all that the API shows of incidents, calls and the log, failing on any error. */
export async function readEverything(api): Promise<string> {
  const texts: string[] = [];
  const read = async (path: string) => {
    texts.push(await api.text(path));
    return /^[[{]/.test(texts.at(-1)) ? JSON.parse(texts.at(-1)) : undefined;
  };
  for (const { id } of (await read("/incidents")).items) {
    const before = texts.length;
    for (const view of ["", "/events?limit=1000", "/trace", "/similar"]) await read(`/incidents/${id}${view}`);
    for (const format of ["md", "html"]) await read(`/incidents/${id}/postmortem?format=${format}`);
    for (const evidence of new Set(
      texts
        .slice(before)
        .join()
        .match(/\bev-[0-9a-f]{12}\b/g),
    )) {
      await read(`/evidence/${evidence}`);
    }
  }
  for (const { runId } of (await read("/ledger")).items) await read(`/runs/${encodeURIComponent(runId)}`);
  const lists = ["/approvals", "/agents", "/ledger.csv", "/audit?all=true&limit=1000", "/insights", "/recommendations"];
  for (const path of lists) await read(path);
  return texts.join("\n");
}

/** The digest of each file, by its name. */
export function filesIn(folder: string): Record<string, string> {
  const files = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isFile());
  return Object.fromEntries(files.map(({ name }) => [name, hash("sha256", readFileSync(join(folder, name)))]));
}
