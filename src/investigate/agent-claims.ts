import { readArguments } from "../agents/conduct/arguments.ts";
import { type Conduct, isSuspect } from "../agents/conduct/conduct.ts";
import type { LedgerEntry } from "../agents/ledger/entry.ts";
import { formatNumber, plural } from "../core/format.ts";
import { refOf } from "../core/subject.ts";
import { DAY, toInstant, toMs } from "../core/time.ts";
import type { Signal } from "../detect/signal.ts";
import type { Claim } from "./diagnosis.ts";
import type { Reader } from "./reader.ts";

export type ConductSignal = Signal & { readonly conduct: Conduct };

/** What the ledger shows for one signal. */
export interface Testimony {
  readonly claims: readonly Claim[];
  readonly gaps: readonly string[];
  /** Whether the calls in question were failing. */
  readonly failing: boolean;
}

const SAMPLE = { since: 100, before: 30, quoted: 3 };

/** Claims quote only what the cited records hold, so that a person, or the self-check, can find every number. */
export async function testimonyOn(signal: ConductSignal, reader: Reader): Promise<Testimony> {
  const { conduct, onsetAt } = signal;
  const read = conduct.failure === "token-surge" ? "usage" : "ledger";
  const query = { ...refOf(signal), ...(conduct.tool !== undefined && { tool: conduct.tool }) };
  const until = toInstant(toMs(conduct.firedAt) + 1);
  const earlier = { from: toInstant(toMs(onsetAt) - 7 * DAY), to: onsetAt, limit: SAMPLE.before };
  const since = await reader.read(read, { ...query, from: onsetAt, to: until, limit: SAMPLE.since });
  if (since.outcome.kind !== "found") {
    const why = since.outcome.kind === "failed" ? since.outcome.reason : "they are no longer kept";
    return { claims: [], gaps: [`Could not read the calls of ${signal.subject}: ${why}`], failing: false };
  }
  const before = await reader.read(read, { ...query, ...earlier });
  const claim = (text: string, id: string): Claim => ({
    ...refOf(signal),
    finding: conduct.failure,
    text,
    evidence: [id],
  });

  const calls = since.outcome.result.items.filter((item) => "tool" in item);
  const suspects = conduct.selector ? calls.filter((call) => isSuspect(signal, call)) : calls;
  const claims = [claim(describeTrouble(signal, suspects, since.outcome.result.items), since.id)];
  const usual = before.outcome.kind === "found" && describeUsual(signal, before.outcome.result.items);
  if (usual) claims.push(claim(usual, before.id));
  const failed = suspects.filter(({ outcome }) => outcome === "failed").length;
  return { claims, gaps: [], failing: failed > suspects.length / 2 };
}

type Item = LedgerEntry | { readonly tokens: { readonly input?: number } };

function describeTrouble(
  { subject, conduct }: ConductSignal,
  suspects: readonly LedgerEntry[],
  items: readonly Item[],
): string {
  const { failure, tool = "its tools", selector } = conduct;
  if (selector?.kind === "beyond") {
    const { argument, per } = selector.gauge;
    const quote = (call: LedgerEntry): string =>
      [argument, ...(per === undefined ? [] : [per])]
        .map(
          (name) => `${name} ${formatNumber(Math[selector.side === "above" ? "max" : "min"](...sizesOf(call, name)))}`,
        )
        .join(" and ");
    return `${subject} called ${tool} with ${suspects.slice(0, SAMPLE.quoted).reverse().map(quote).join(", then ")}.`;
  }
  if (selector?.kind === "naming") {
    return `${subject} called ${tool} again and again with ${selector.argument} ${JSON.stringify(selector.value)}.`;
  }
  if (failure === "stuck-loop") return `${subject} called ${tool} again and again with the same arguments.`;
  if (failure === "limit-broken")
    return `${subject} called ${tool} past a declared limit. ${suspects.at(-1)?.broke[0]?.message ?? ""}`;
  if (failure === "error-surge") return `Calls of ${subject} to ${tool} keep failing.`;
  if (failure === "guard-trips") return `The guard keeps stopping calls of ${subject} to ${tool}.`;
  if (failure === "token-surge")
    return `The runs of ${subject} use far more tokens than usual, in ${describeInputs(items)}.`;
  return `${subject} calls ${tool} far more often than usual.`;
}

function describeUsual(
  { subject, conduct: { failure, tool, selector } }: ConductSignal,
  items: readonly Item[],
): string | undefined {
  const calls = items.filter((item) => "tool" in item);
  if (failure === "token-surge") return `Before the onset, ${subject} made ${describeInputs(items)}.`;
  if (selector?.kind !== "beyond") return undefined;
  const ranges = [selector.gauge.argument, selector.gauge.per].flatMap((name) => {
    const sizes = name === undefined ? [] : calls.flatMap((call) => sizesOf(call, name));
    return sizes.length > 0 ? `${name} between ${rangeOf(sizes)}` : [];
  });
  if (ranges.length === 0) return undefined;
  return `The last ${plural(calls.length, "call")} of ${subject} to ${tool} before the onset had ${ranges.join(", and ")}.`;
}

function describeInputs(items: readonly Item[]): string {
  const inputs = items.flatMap((item) => ("tokens" in item ? (item.tokens.input ?? []) : []));
  return inputs.length > 0 ? `model calls with between ${rangeOf(inputs)} input tokens` : "model calls";
}

function sizesOf({ args }: LedgerEntry, argument: string): readonly number[] {
  return readArguments(args).numbers.get(argument) ?? [];
}

function rangeOf(values: readonly number[]): string {
  return `${formatNumber(values.reduce((a, b) => Math.min(a, b)))} and ${formatNumber(values.reduce((a, b) => Math.max(a, b)))}`;
}
