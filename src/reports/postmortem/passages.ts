import { toMs } from "../../core/time.ts";
import type { Facts } from "../../investigate/self-check/facts.ts";
import { conductProblem } from "../../investigate/self-check/prose.ts";
import { agrees, type Quantity } from "../../investigate/self-check/quantities.ts";
import { readWording } from "../../investigate/self-check/wording.ts";

const MOMENT = /(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)/g;

/** Gives the rest of a sentence that begins "The passage", or undefined when the record holds all its figures. */
export function passageChecker(record: readonly string[]): (passage: string) => string | undefined {
  const moments = record.flatMap((line) => [...line.matchAll(MOMENT)]);
  const facts: Facts = {
    amounts: [],
    texts: record,
    names: [],
    times: moments.map(([, day, time]) => toMs(`${day}T${time}Z`)),
  };
  const days = [...new Set(moments.map(([, day]) => day))].join("|");
  // A date's parts are not amounts.
  const read = (text: string) => readWording(text.replace(new RegExp(`(?:${days})(?![T ]\\d\\d:)`, "g"), " "), [facts]);
  const readings = record.map((line) => read(line.replace(/["“”`]/g, " ")).quantities);

  const isCopied = (said: Quantity, from: Quantity): boolean =>
    said.unit?.dimension === from.unit?.dimension && agrees({ ...said, slack: said.raw * 1e-9 }, from);
  const isHeld = (said: Quantity, start: Quantity | undefined): boolean =>
    readings.some((line) =>
      line.some(
        (one, index) =>
          isCopied(said, one) && (!start || line.slice(0, index).some((earlier) => isCopied(start, earlier))),
      ),
    );

  return (passage) => {
    const { quantities, invented, own } = read(passage);
    // "From 12 ms to 340 ms" must be one move of the record, the right way round.
    const stray = quantities.find((said, index) => {
      const previous = quantities[index - 1];
      return !isHeld(said, said.role === "after" && previous?.role === "before" ? previous : undefined);
    });
    const strange = invented[0] ?? stray?.written;
    return strange ? `gives ${strange.slice(0, 40)}, which the record does not` : conductProblem(own);
  };
}
