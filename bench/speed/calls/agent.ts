import { createInterface } from "node:readline";
import { CallDenied, Guard } from "../../../src/sdk/index.ts";
import { Steps } from "../../../src/sdk/steps.ts";
import type { Task } from "./script.ts";

/** An agent on the SDK, whose tools and model take no time. */

const guard = new Guard({ agent: "support" });

async function perform({ request, calls, framework }: Task): Promise<number> {
  return guard.run({ request }, async () => {
    for (const [at, { tool, args, result }] of calls.entries()) {
      const steps = new Steps();
      for (const [id, earlier] of framework ? calls.slice(0, at).entries() : []) {
        steps.called(`${id}`, earlier.args);
        steps.answered(`${id}`, earlier.tool, earlier.result);
      }
      try {
        await guard.call({ tool, args, run: framework ? { steps: steps.all } : undefined }, () => result);
      } catch (error) {
        if (error instanceof CallDenied) return at;
        throw error;
      }
    }
    return calls.length;
  });
}

for await (const line of createInterface(process.stdin)) console.log(await perform(JSON.parse(line)));
