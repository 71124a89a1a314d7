import { Refusal } from "../../../src/core/errors.ts";
import { alertOf, messageOf } from "../../support/alerts.ts";
import { apiAt, TOKEN } from "../../support/api.ts";
import type { Door } from "../users.ts";

export type HttpDoor = ReturnType<typeof doorAt>;

async function bodyOf(request: Promise<Response>) {
  const response = await request;
  const text = await response.text();
  if (response.status === 409) throw new Refusal("conflict", text);
  if (!response.ok) throw new Error(`${response.status}: ${text}`);
  return JSON.parse(text || "{}");
}

/** A real server, reached as its clients reach it. Each service is alone in an environment of its name. */
export function doorAt(url: string) {
  const { send } = apiAt(url);
  const post = (path: string, body: object) => bodyOf(send("POST", path, body));
  async function list(path: string, cursor = "") {
    const { items, nextCursor: next } = await bodyOf(send("GET", `${path}limit=1000${cursor}`));
    return next ? [...items, ...(await list(path, `&cursor=${next}`))] : items;
  }
  const door: Door = {
    alert: ({ service, name, startsAt }, status) =>
      post(
        "/alerts/alertmanager",
        messageOf([alertOf({ service, environment: service, alertname: name }, startsAt, { status })], {
          groupKey: service + name,
        }),
      ),
    inbox: () => list("/approvals?status=pending&"),
    decide: (id, { verdict, digest }) =>
      post(`/approvals/${id}/${verdict === "approved" ? "approve" : "reject"}`, { digest }),
    check: ({ agent, ref, amount }) => post("/guard/calls", { agent, callId: ref, tool: "pay", args: { ref, amount } }),
    report: (id) => post(`/guard/calls/${id}/result`, { result: "paid" }),
    async snapshot() {
      const summaries = await list("/incidents?");
      return {
        incidents: await Promise.all(summaries.map(({ id }) => bodyOf(send("GET", `/incidents/${id}`)))),
        approvals: await list("/approvals?"),
        ledger: await list("/ledger?"),
      };
    },
  };
  return {
    ...door,
    sendSpans(body: Uint8Array) {
      const headers = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" };
      return bodyOf(fetch(`${url}/v1/traces`, { method: "POST", headers, body }));
    },
    /** How many requests of a service are stored. */
    async countSpans(subject: string, from: number): Promise<number> {
      const window = { from: new Date(from).toISOString(), to: new Date(Date.now() + 60_000).toISOString() };
      const { result } = await post("/reads/series", { subject, environment: subject, family: "requests", ...window });
      return result.items.flatMap(({ values }) => values.count).reduce((sum, count) => sum + count, 0);
    },
  };
}
