import { expect, test } from "vitest";
import { Counts } from "./counts.ts";
import { SAFEGUARDS, seedThatMisses } from "./safeguards.ts";
import { simulate } from "./simulation/simulation.ts";

const seeds = (count: number) => Array.from({ length: count }, (_, index) => index + 1);

test("a short run of histories breaks no invariant, and reaches what it is meant to", async () => {
  const all = new Counts();
  for (const seed of seeds(60)) {
    const { violations, counts } = await simulate(seed);
    expect(violations, `npm run test:crash -- --seed ${seed}`).toEqual([]);
    all.addAll(counts);
  }
  const reached = ["fixes received by targets", "undos received by targets", "crashes at a commit step"];
  expect([...all.keys()]).toEqual(expect.arrayContaining([...reached, "incidents recovered", "guard decisions: hold"]));
}, 300_000);

test("a seed gives the same history again, whatever ran before it", async () => {
  const first = [];
  for (const seed of seeds(5)) first.push((await simulate(seed)).fingerprint);
  for (const seed of seeds(5).reverse()) expect((await simulate(seed)).fingerprint).toBe(first[seed - 1]);
  expect(new Set(first).size).toBe(5);
});

test.each(Object.keys(SAFEGUARDS))("a check fails unless %s", { timeout: 300_000 }, async (name) => {
  expect(await seedThatMisses(name, seeds(1000))).toBeDefined();
});
