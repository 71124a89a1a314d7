import { expect, test } from "vitest";
import { readWording } from "./wording.ts";

test("a subject that is named by its address is not read as a time of day", () => {
  const names = ["127.0.0.1:35123"];
  const facts = { names, texts: names, times: [], amounts: [] };
  const wording = readWording("The latency of 127.0.0.1:35123 rose from 5 ms to 1.35 s.", [facts]);
  expect(wording.invented).toEqual([]);
  expect(wording.quantities.map(({ written }) => written)).toEqual(["5 ms", "1.35 s"]);
});
