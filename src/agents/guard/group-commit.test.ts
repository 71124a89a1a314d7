import { expect, test } from "vitest";
import { Refusal } from "../../core/errors.ts";
import { GroupCommit } from "./group-commit.ts";

test.each([
  ["a refusal fails its job alone", new Refusal("conflict", "No."), ["first", "half"], "fulfilled"],
  ["a full disk halfway through a job commits nothing", new Refusal("busy", "Full."), [], "rejected"],
  ["nor does any other error", new Error("Broken."), [], "rejected"],
])("%s", async (_, error, kept, status) => {
  const committed: string[] = [];
  const commits = new GroupCommit<string[]>(async (_keys, work) => {
    const round: string[] = [];
    await work(round);
    committed.push(...round);
  });
  const answers = await Promise.allSettled([
    commits.run("a", async (round) => round.push("first")),
    commits.run("b", async (round) => Promise.reject(round.push("half") && error)),
  ]);
  expect(answers).toMatchObject([{ status }, { reason: error }]);
  expect(committed).toEqual(kept);
});
