import { randomUUID } from "node:crypto";
import { apiAt } from "./api.ts";

export const REFUND_TOOLS = {
  issue_refund: { value: "args.amount", currency: "USD", beneficiary: "args.customer" },
};

/** An agent that uses the guard's HTTP API with its own token. `server` is read at each call, so it may restart. */
export async function guardedAgent(stage, name = "refunds") {
  const { secret } = await stage.api.post("/tokens", { name: `${name}-token`, role: "agent", agent: { name } });
  const api = () => apiAt(stage.server.url, secret);
  return {
    secret,
    api,
    ask: (tool: string, args: object, more: object = {}) =>
      api().post("/guard/calls", { agent: name, callId: randomUUID(), tool, args, ...more }),
    wait: ({ id }: { id: string }, seconds = 0) => api().get(`/guard/calls/${id}?wait=${seconds}`),
    report: ({ id }: { id: string }, report: object = {}) => api().post(`/guard/calls/${id}/result`, report),
  };
}
