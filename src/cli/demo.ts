import { constants } from "node:os";
import { type Command, InvalidArgumentError, Option } from "commander";
import { FAULTS, type Fault } from "../../demo/faults.ts";
import { Refusal } from "../core/errors.ts";
import { bold, print } from "./output.ts";
import { parsePort } from "./serve.ts";

interface Options {
  readonly inject?: Fault;
  readonly approve?: boolean;
  readonly deny?: boolean;
  readonly calm?: boolean;
  readonly observed?: boolean;
  readonly source?: string;
  readonly public?: boolean;
  readonly host?: string;
  readonly port?: number;
}

function parseFault(text: string): Fault {
  const name = text
    .trim()
    .toLowerCase()
    .replace(/[\s_]+/g, "-");
  const fault = FAULTS.find((known) => known === name);
  if (!fault) throw new InvalidArgumentError(`The faults are ${FAULTS.join(", ")}.`);
  return fault;
}

export function register(program: Command): void {
  program
    .command("demo")
    .description("run Nightdesk on a small shop that you can break")
    .option("--inject <fault>", `play one fault in the terminal: ${FAULTS.join(", ")}`, parseFault)
    .addOption(new Option("--approve", "with --inject, approve the proposed fix").conflicts("deny"))
    .option("--deny", "with --inject, reject it")
    .addOption(new Option("--calm", "break nothing until a button is pressed").conflicts("inject"))
    .option("--observed", "let the agents act without asking the guard")
    .addOption(
      new Option("--source <name>", "read the shop over MCP from a stand-in for Dynatrace").choices(["dynatrace-mock"]),
    )
    .addOption(
      new Option("--public", "host it for strangers: no sign-in, rate-limited, and reset after use").conflicts([
        "inject",
        "source",
      ]),
    )
    .option("--host <address>", "with --public, the address to listen on (default: 0.0.0.0)")
    .option("--port <n>", "port for the console (default: 4318, or a free one if that is busy)", parsePort)
    .addHelpText(
      "after",
      "\nExamples:\n  nightdesk demo\n  nightdesk demo --inject bad-release --approve\n  nightdesk demo --inject price-collapse --observed --approve",
    )
    .action(run);
}

async function run(options: Options): Promise<void> {
  const { inject, approve, deny, calm, observed, source, host, port } = options;
  if (host && !options.public) throw new Refusal("invalid", "--host needs --public. Any other demo stays on loopback.");
  const answer = approve ? "approve" : deny ? "reject" : undefined;
  if (answer && !inject) {
    throw new Refusal("invalid", `--${approve ? "approve" : "deny"} needs a fault, such as --inject ${FAULTS[0]}.`);
  }
  const stop = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"] as const) {
    process.on(signal, () => {
      // This is how the console's demo ends, but a drill that is cut short has not passed.
      if (inject) process.exitCode = 128 + constants.signals[signal];
      stop.abort();
    });
  }
  print(`Starting ${bold("Nightdesk")} and a small shop for it to watch.`);
  if (options.public) {
    const { showcase } = await import("../../demo/public/showcase.ts");
    return showcase({ host, port, observed, signal: stop.signal });
  }
  if (source)
    print(`The shop reports to a ${bold("stand-in for Dynatrace")}, which runs here. No real tenant is involved.`);
  const [{ withDemo }, { play }, { tour }] = await Promise.all([
    import("../../demo/demo.ts"),
    import("../../demo/play.ts"),
    import("../../demo/tour.ts"),
  ]);
  if (stop.signal.aborted) return;
  await withDemo({ port, observed, standIn: !!source, signal: stop.signal }, (demo) =>
    inject ? play(demo, inject, answer) : tour(demo, { calm }),
  );
  process.stdin.pause(); // A question may still be open.
}
