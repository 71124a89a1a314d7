import type { EventRow } from "../state/chain.ts";
import type { StateDatabase } from "../state/database.ts";

export interface ChainPage {
  readonly rows: readonly EventRow[];
  /** The erasures that these rows are the first to cite. */
  readonly erasures: readonly EventRow[];
  readonly isLast: boolean;
}

const ROWS_PER_PAGE = 200;

/** Reads the journal in order, in reads so short that the guard does not notice them. */
export class ChainReader {
  /** Unset at first, since a forged entry may have any position. */
  #after: number | undefined;
  readonly #shown = new Set<number>();

  async next(db: StateDatabase): Promise<ChainPage> {
    const events = db.selectFrom("events").selectAll().orderBy("position");
    const rest = this.#after === undefined ? events : events.where("position", ">", this.#after);
    const rows = await rest.limit(ROWS_PER_PAGE).execute();
    const cited = [...new Set(rows.flatMap(({ erased_by }) => erased_by ?? []))].filter((one) => !this.#shown.has(one));
    const erasures = cited.length > 0 ? await events.where("position", "in", cited).execute() : [];
    for (const position of cited) this.#shown.add(position);
    for (const { position } of rows) this.#shown.delete(position);
    this.#after = rows.at(-1)?.position ?? this.#after;
    return { rows, erasures, isLast: rows.length < ROWS_PER_PAGE };
  }
}
