import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { toProtobuf } from "../../test/support/otlp-protobuf.ts";
import { span, traces } from "../../test/support/otlp-requests.ts";
import { findProgram } from "../../test/support/programs.ts";
import type { Case } from "./case.ts";
import { refund } from "./guard.ts";
import { type Launcher, nightdesk, type Program, running } from "./program.ts";

const RUNS_PER_REQUEST = 100;
const SPANS_PER_RUN = 5;
/** The first few of them warm each side up. All fit in Phoenix's queue. */
const REQUESTS = { warming: 3, measured: 8 };

/** Its gRPC server has no setting for a host and would listen on every interface, so it is left out. */
const START_PHOENIX = `
from phoenix.server.grpc_server import GrpcServer
from phoenix.server.main import main
async def stay_closed(self): pass
GrpcServer.__aenter__ = stay_closed
main()`;

/** On SQLite, its default. */
const phoenix: Launcher = ({ folder, port }) => ({
  command: findProgram("phoenix-python"),
  args: ["-c", START_PHOENIX, "serve"],
  ready: "/healthz",
  env: {
    PHOENIX_HOST: "127.0.0.1",
    PHOENIX_PORT: String(port),
    PHOENIX_WORKING_DIR: `${folder}/data`,
    PHOENIX_TELEMETRY_ENABLED: "false",
    PHOENIX_ALLOW_EXTERNAL_RESOURCES: "false",
    PHOENIX_ALLOWED_SANDBOX_PROVIDERS: "NONE",
    PHOENIX_DISABLE_AGENT_ASSISTANT: "true",
  },
});

/** An agent's span, two model calls and two tool calls, in OpenInference's terms. */
function run(serial: number, time: number): object[] {
  const [traceId, root] = [randomBytes(16).toString("hex"), randomBytes(8).toString("hex")];
  const times = { startTimeUnixNano: `${time}000000`, endTimeUnixNano: `${time + 1}000000` };
  const step = (kind: string, attributes: object, spanId = randomBytes(8).toString("hex")): object =>
    span(
      { traceId, spanId, parentSpanId: spanId === root ? undefined : root, name: kind, kind: 1, ...times },
      { "openinference.span.kind": kind, ...attributes },
    );
  const asked = { "input.value": `My parcel arrived damaged. Please refund order ord-${serial}.` };
  const tokens = { "llm.token_count.prompt": 800 + (serial % 200), "llm.token_count.completion": 40 + (serial % 30) };
  const tools = ["get_order", "issue_refund"].flatMap((tool) => [
    step("LLM", { ...asked, "llm.model_name": "gpt-4o", "llm.provider": "openai", ...tokens }),
    step("TOOL", { "tool.name": tool, "input.value": JSON.stringify(refund(serial)), "output.value": '{"ok":true}' }),
  ]);
  return [...tools, step("AGENT", { ...asked, "agent.name": "refunds" }, root)];
}

/** Ten runs a second, up to now. */
function requests(): Buffer[] {
  const count = REQUESTS.warming + REQUESTS.measured;
  const start = Date.now() - count * RUNS_PER_REQUEST * 100;
  return Array.from({ length: count }, (_, request) => {
    const serials = Array.from({ length: RUNS_PER_REQUEST }, (_, at) => request * RUNS_PER_REQUEST + at);
    const spans = serials.flatMap((serial) => run(serial, start + serial * 100));
    return toProtobuf("traces", traces(spans, { "service.name": "shop" }));
  });
}

/** Spans per CPU-second, from the first request until every run can be read back. */
async function rateOf(program: Program, bodies: readonly Buffer[], runsStored: () => Promise<number>): Promise<number> {
  const store = async (from: number, to: number): Promise<void> => {
    for (const body of bodies.slice(from, to)) await program.send("/v1/traces", body);
    for (let stored = -1, waits = 0; stored !== to * RUNS_PER_REQUEST; waits++) {
      if (waits > 600) throw new Error(`Only ${stored} of ${to * RUNS_PER_REQUEST} runs were stored.`);
      await sleep(1000);
      stored = await runsStored();
    }
  };
  await store(0, REQUESTS.warming);
  const seconds = await program.cpuSecondsOf(() => store(REQUESTS.warming, bodies.length));
  return (REQUESTS.measured * RUNS_PER_REQUEST * SPANS_PER_RUN) / seconds;
}

async function runsInLedger(program: Program): Promise<number> {
  const [agent] = JSON.parse(await program.send("/api/v1/agents")).items;
  return agent ? (agent.totals.calls + agent.model.calls) / 4 : 0;
}

async function runsInPhoenix(program: Program): Promise<number> {
  const query = JSON.stringify({ query: "{ projects { edges { node { recordCount } } } }" });
  const [project] = JSON.parse(await program.send("/graphql", query)).data.projects.edges;
  return (project?.node.recordCount ?? 0) / SPANS_PER_RUN;
}

export const ledgerAgainstPhoenix: Case = {
  peers: ["phoenix"],
  async measure({ inTurn }) {
    const bodies = requests();
    const [own, peer] = await inTurn(
      () => running(nightdesk(), (program) => rateOf(program, bodies, () => runsInLedger(program))),
      () => running(phoenix, (program) => rateOf(program, bodies, () => runsInPhoenix(program))),
    );
    const unit = "spans per CPU-second";
    return [
      { label: "Nightdesk", value: own, unit },
      { label: "Phoenix", value: peer, unit },
      { label: "Ratio", value: own / peer, unit: "times", key: "agentIngestVsPhoenix" },
    ];
  },
};
