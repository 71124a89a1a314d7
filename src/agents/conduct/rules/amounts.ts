import { formatNumber, plural } from "../../../core/format.ts";
import { describeGauge, type Gauge, type Numbers, readGauge, type Side } from "../arguments.ts";
import { selects } from "../conduct.ts";
import type { Deed, Rule } from "../deed.ts";
import type { Charge, Docket } from "../docket.ts";
import { type Cluster, Outliers } from "../outliers.ts";
import { OUTLYING } from "../tail.ts";

/** A number of one call that is beyond what the guard lets pass unasked. */
export interface Excess {
  readonly gauge: Gauge;
  readonly side: Side;
  readonly level: number;
  readonly median: number;
  readonly limit: number;
}

interface Watched {
  readonly gauge: Gauge;
  readonly side: Side;
  readonly outliers: Outliers;
}

/** Out of a narrow range, an outlier is over 3 times as high or nearly 5 times as low: a sale is no collapse. */
const STEEPNESS = { above: 4, below: 3 };
/** The surprise at which one call is held. */
const HELD = { above: Math.log(300), below: 8 };
/** A suspect may be this many times milder than the mildest call of the cluster. */
const MARGIN = 4;
/** A count that can be done on the fingers is never outsized. */
const HANDFUL = 10;
/** A ratio says something new only when it is steadier than both of its parts. */
const STEADIER = 0.8;
const MOST = { watched: 200, paired: 5 };
const SIDES = ["above", "below"] as const;

/** Outsized and collapsed numbers among the arguments of one tool that has side effects. */
export class Amounts implements Rule {
  readonly #tool: string;
  readonly #docket: Docket;
  readonly #watched = new Map<string, Watched>();
  readonly #parts = new Map<string, Outliers>();
  #lastNames = "";

  constructor(tool: string, docket: Docket) {
    this.#tool = tool;
    this.#docket = docket;
  }

  judge(deed: Deed): void {
    if (deed.effect === "read") return;
    const { time, numbers, stopped, outcome, retry, guard } = deed;
    const charged = !retry && this.#renew(deed);
    const judged = !charged && !retry && guard?.approvedBy === undefined;
    const teaches = !stopped && outcome !== "failed";
    let best: { watched: Watched; cluster: Cluster } | undefined;
    this.#discover(numbers);
    for (const [watched, level] of this.#readings(numbers)) {
      const cluster = watched.outliers.add(level, time, { teaches, judged: judged && this.#tells(watched, level) });
      if (cluster && cluster.evidence > (best?.cluster.evidence ?? 0)) best = { watched, cluster };
    }
    if (!best) return;
    this.#docket.file(this.#charge(best.watched, best.cluster, numbers), time);
    for (const [{ outliers }] of this.#readings(numbers)) outliers.settle();
  }

  /** The worst first. */
  excesses(numbers: Numbers): Excess[] {
    return this.#readings(numbers)
      .filter(
        ([watched, level]) => watched.outliers.surprise(level) >= HELD[watched.side] && this.#tells(watched, level),
      )
      .map(([watched, level]) => ({ ...watched, level, surprise: watched.outliers.surprise(level) }))
      .sort((a, b) => b.surprise - a.surprise)
      .map(({ gauge, side, level, outliers }) => ({
        ...{ gauge, side, level },
        ...{ median: outliers.median, limit: outliers.limit(HELD[side]) },
      }));
  }

  /** Whether the call is one more suspect of an open case. */
  #renew(deed: Deed): boolean {
    const open = this.#docket
      .open(deed.time)
      .find(
        ({ charge: { tool, selector } }) =>
          tool === this.#tool && selector?.kind === "beyond" && selects(selector, deed, deed),
      );
    if (!open) return false;
    this.#docket.renew(open, deed.time);
    const { severity, summary } = open.charge;
    if (severity !== "critical") this.#docket.escalate(open, `${summary} Then it happened again.`, deed.time);
    return true;
  }

  #discover(numbers: Numbers): void {
    // The plainer name goes on top, as in price to previous_price.
    const names = [...numbers.keys()].sort((a, b) => a.length - b.length || (a < b ? -1 : 1));
    if (names.join() === this.#lastNames) return;
    this.#lastNames = names.join();
    const paired = names.slice(0, MOST.paired);
    const ratios = paired.flatMap((argument, at) => paired.slice(at + 1).map((per) => ({ argument, per })));
    for (const gauge of [...names.map((argument) => ({ argument })), ...ratios]) {
      for (const side of SIDES) {
        const key = keyOf(gauge, side);
        if (this.#watched.has(key) || this.#watched.size >= MOST.watched) continue;
        const steepness = STEEPNESS["per" in gauge ? "below" : side];
        const tainted = (time: number): boolean => this.#docket.taints(this.#tool, time);
        const outliers = new Outliers({ side, steepness, fewest: 1, tainted });
        this.#watched.set(key, { gauge, side, outliers });
        if (side === "above" && !("per" in gauge)) this.#parts.set(gauge.argument, outliers);
      }
    }
  }

  #readings(numbers: Numbers): [Watched, number][] {
    const readings: [Watched, number][] = [];
    for (const watched of this.#watched.values()) {
      const level = readGauge(watched.gauge, watched.side, numbers);
      if (level !== undefined) readings.push([watched, level]);
    }
    return readings;
  }

  #tells({ gauge: { argument, per }, side, outliers }: Watched, level: number): boolean {
    if (per === undefined) return side === "below" || level > HANDFUL || !Number.isInteger(level);
    return [argument, per].every((part) => outliers.spread < STEADIER * (this.#part(part)?.spread ?? 0));
  }

  #part(argument: string): Outliers | undefined {
    return this.#parts.get(argument);
  }

  /** A ratio goes the way of whichever part has moved further from its own normal. */
  #fell({ gauge: { argument, per }, side }: Watched, numbers: Numbers): boolean {
    if (per === undefined) return side === "below";
    const moved = (part: string): number => Math.log((numbers.get(part)?.[0] ?? 1) / (this.#part(part)?.median ?? 1));
    return moved(argument) + moved(per) < 0;
  }

  #charge(watched: Watched, { onset, count, mildest, worst }: Cluster, numbers: Numbers): Charge {
    const { gauge, side, outliers } = watched;
    const outlying = outliers.limit(OUTLYING);
    const limit =
      side === "above" ? Math.max(outlying, mildest / MARGIN) : Math.min(outlying, mildest * MARGIN || outlying);
    const levels = [...new Set([mildest, worst].sort((a, b) => a - b).map(formatNumber))].join(" to ");
    return {
      failure: this.#fell(watched, numbers) ? "value-collapse" : "outsized-amount",
      tool: this.#tool,
      detail: keyOf(gauge, side),
      severity: count > 1 ? "critical" : "high",
      onset,
      count,
      summary:
        `In ${plural(count, "call")} to ${this.#tool}, ${describeGauge(gauge)} was ${levels}, ` +
        `against ${formatNumber(outliers.median)} normally.`,
      selector: { kind: "beyond", gauge, side, limit },
      accept: () => {
        for (const [other, level] of this.#readings(numbers)) other.outliers.accept(other === watched ? worst : level);
      },
    };
  }
}

function keyOf({ argument, per = "" }: Gauge, side: Side): string {
  return `${argument}/${per}/${side}`;
}
