import { availableParallelism } from "node:os";
import { Command, InvalidArgumentError, Option } from "commander";
import pLimit from "p-limit";
import { messageOf } from "../../src/core/errors.ts";
import { formatNumber } from "../../src/core/format.ts";
import { Counts } from "./counts.ts";
import { INVARIANTS, type Violation } from "./invariants.ts";
import { killRound, momentOf } from "./kills/kills.ts";
import { noticesLostSpans, SAFEGUARDS, seedThatMisses, without } from "./safeguards.ts";
import { dismissAll, simulateApart } from "./simulation/pool.ts";
import { simulate } from "./simulation/simulation.ts";

const KILLS_PER_FOLDER = 20;
const MOST_SEEDS_TO_MISS = 1000;

function whole(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("Give a whole number.");
  return Number(text);
}

const options = new Command("npm run test:crash --")
  .description("Simulates crashes, kills real servers, and checks that no promise is broken.")
  .option("--histories <n>", "simulated histories", whole, 10_000)
  .option("--kills <n>", "real kill -9s", whole, 200)
  .option("--jobs <n>", "histories or servers to run side by side", whole, availableParallelism())
  .option("--from <seed>", "the first seed", whole, 1)
  .option("--no-safeguards", "skip showing that each check can fail")
  .option("--seed <seed>", "only replay this history, telling each move and event", whole)
  .addOption(new Option("--without <safeguard>", "with --seed: switch it off").choices(Object.keys(SAFEGUARDS)))
  .parse()
  .opts();

const seeds = (count: number): number[] => Array.from({ length: count }, (_, index) => options.from + index);

/** On SIGTERM, what is under way is judged and the counts so far are printed. */
const stopping = new AbortController();
process.once("SIGTERM", () => stopping.abort());

function fail(message: string): void {
  console.log(`FAILED ${message}`);
  process.exitCode = 1;
}

/** Runs each part, and prints what happened in all of them and how many broke each invariant. */
async function tally(
  title: string,
  parts: readonly number[],
  run: (seed: number) => Promise<{ violations: readonly Violation[]; counts: Counts }>,
  replay: (seed: number) => string,
): Promise<void> {
  if (parts.length === 0) return;
  console.log(`\n${title}`);
  const [all, broken] = [new Counts(), new Counts()];
  let done = 0;
  await pLimit(Math.max(1, options.jobs)).map(parts, async (seed) => {
    if (stopping.signal.aborted) return;
    try {
      const { violations, counts } = await run(seed);
      all.addAll(counts);
      for (const { invariant } of violations) broken.add(invariant);
      for (const { invariant, detail } of violations.slice(0, 3)) fail(`${replay(seed)}  ${invariant}: ${detail}`);
    } catch (error) {
      fail(`${replay(seed)}  ${messageOf(error)}`);
    }
    if (++done % Math.ceil(parts.length / 10) === 0) console.error(`  ${Math.round((100 * done) / parts.length)}%`);
  });
  for (const [name, count] of [...all].sort()) console.log(`${formatNumber(count).padStart(9)}  ${name}`);
  if (stopping.signal.aborted)
    fail(`stopped early, after ${formatNumber(done)} of ${formatNumber(parts.length)} parts`);
  const verdicts = Object.keys(INVARIANTS).map((name) => `${name} ${broken.get(name) ?? 0}`);
  console.log(`Violations: ${verdicts.join(", ")}`);
}

async function showChecksCanFail(): Promise<void> {
  console.log("\nWith one safeguard off");
  for (const [name, { guards }] of Object.entries(SAFEGUARDS)) {
    const seed = await seedThatMisses(name, seeds(MOST_SEEDS_TO_MISS));
    if (seed === undefined) fail(`nothing noticed the lack of "${name}"`);
    else console.log(`  "${name}": seed ${seed} breaks "${guards[0]}"`);
  }
  const name = "spans are stored before they are acknowledged";
  if (await noticesLostSpans()) console.log(`  "${name}": a real kill breaks "lost"`);
  else fail(`nothing noticed the lack of "${name}"`);
}

if (options.seed === undefined) {
  const { histories, kills, from } = options;
  await tally(
    `${formatNumber(histories)} simulated histories`,
    seeds(histories),
    simulateApart,
    (seed) => `--seed ${seed}`,
  );
  dismissAll();
  if (options.safeguards) await showChecksCanFail();
  const momentsOf = (seed: number): string[] => {
    const length = Math.min(KILLS_PER_FOLDER, kills - (seed - from) * KILLS_PER_FOLDER);
    return Array.from({ length }, (_, index) => momentOf((seed - 1) * KILLS_PER_FOLDER + index));
  };
  await tally(
    `${formatNumber(kills)} real kills`,
    seeds(Math.ceil(kills / KILLS_PER_FOLDER)),
    (seed) => killRound(seed, momentsOf(seed), stopping.signal),
    (seed) => `--histories 0 --no-safeguards --kills ${momentsOf(seed).length} --from ${seed}`,
  );
} else {
  const replay = () => simulate(options.seed, console.log);
  const { violations, fingerprint } = await (options.without ? without(options.without, replay) : replay());
  for (const { invariant, detail } of violations) fail(`${invariant}: ${detail}`);
  console.log(`Fingerprint ${fingerprint}`);
}
