import type { DuckDBAppender, DuckDBDataChunk } from "@duckdb/node-api";
import type { Vector } from "@duckdb/node-bindings";
import { bindings, duckdb } from "./api.ts";

const CHUNK_ROWS = 2048;
const { DOUBLE, INTEGER, UINTEGER, UBIGINT, BOOLEAN, VARCHAR } = duckdb.DuckDBTypeId;
const WIDTHS = new Map([
  [DOUBLE, 8],
  [INTEGER, 4],
  [UINTEGER, 4],
  [UBIGINT, 8],
  [BOOLEAN, 1],
  [VARCHAR, 0],
]);

export type Cell = number | string | boolean | null;

/** Up to a chunk of rows, by column. Numbers are laid out as DuckDB holds them, so that one copy hands them over. */
export interface Block {
  readonly rows: number;
  readonly columns: readonly Cells[];
}

interface Cells {
  readonly bytes: Uint8Array<ArrayBuffer>;
  readonly texts: readonly (string | null)[];
  /** The rows of a column of numbers that have none. */
  readonly nulls: readonly number[];
}

/** One column of a chunk's rows. */
class Column {
  readonly bytes: DataView<ArrayBuffer>;
  readonly #width: number;
  readonly #texts: (string | null)[] = [];
  readonly #nulls: number[] = [];

  constructor(width: number) {
    this.#width = width;
    this.bytes = new DataView(new ArrayBuffer(width * CHUNK_ROWS));
  }

  set(row: number, cell: Cell): void {
    if (this.#width === 0) this.#texts.push(cell as string | null);
    else if (cell === null) this.#nulls.push(row);
    else if (this.#width === 8) this.bytes.setFloat64(8 * row, cell as number, true);
    else if (this.#width === 4) this.bytes.setInt32(4 * row, cell as number, true);
    else this.bytes.setUint8(row, Number(cell));
  }

  slice(from: number, to: number): Cells {
    return {
      bytes: new Uint8Array(this.bytes.buffer, from * this.#width, (to - from) * this.#width),
      texts: this.#texts.slice(from, to),
      nulls: this.#nulls.filter((row) => row >= from).map((row) => row - from),
    };
  }
}

function fill(vector: Vector, { bytes, texts, nulls }: Cells): void {
  if (bytes.length > 0) bindings.copy_data_to_vector(vector, 0, bytes.buffer, bytes.byteOffset, bytes.length);
  const valid = new Uint8Array(CHUNK_ROWS / 8).fill(255);
  const invalidate = (row: number): void => {
    valid[row >> 3] = (valid[row >> 3] as number) & ~(1 << (row & 7));
  };
  nulls.forEach(invalidate);
  texts.forEach((text, row) => {
    if (text === null) invalidate(row);
    else bindings.vector_assign_string_element(vector, row, text);
  });
  if (nulls.length === 0 && !texts.includes(null)) return;
  bindings.vector_ensure_validity_writable(vector);
  bindings.copy_data_to_vector_validity(vector, 0, valid.buffer, 0, valid.length);
}

/** Gathers a table's new rows, cell by cell. Nothing reaches DuckDB before `flush`, so a query may be streaming. */
export class TableWriter {
  /** A generous estimate, before compression. */
  bytesAppended = 0;
  readonly #appender: DuckDBAppender;
  readonly #chunk: DuckDBDataChunk;
  readonly #widths: number[];
  readonly #full: Column[][] = [];
  #columns: Column[];
  #row = 0;
  #column = 0;
  #reported = 0;

  constructor(appender: DuckDBAppender) {
    const types = Array.from({ length: appender.columnCount }, (_, index) => appender.columnType(index));
    this.#appender = appender;
    this.#chunk = duckdb.DuckDBDataChunk.create(types);
    this.#widths = types.map(({ typeId }) => WIDTHS.get(typeId) as number);
    this.#columns = this.#newColumns();
  }

  cell(cell: Cell): this {
    if (typeof cell === "string") this.bytesAppended += cell.length;
    this.#next().set(this.#row, cell);
    return this;
  }

  /** Like `cell`, but the number is never boxed. */
  double(value: number): this {
    this.#next().bytes.setFloat64(8 * this.#row, value, true);
    return this;
  }

  /** A UBIGINT, from eight bytes of which the first is the highest. */
  id(source: DataView, at: number): this {
    const { bytes } = this.#next();
    bytes.setInt32(8 * this.#row, source.getInt32(at + 4), true);
    bytes.setInt32(8 * this.#row + 4, source.getInt32(at), true);
    return this;
  }

  endRow(): void {
    this.bytesAppended += 6 * this.#column;
    this.#column = 0;
    if (++this.#row < CHUNK_ROWS) return;
    this.#full.push(this.#columns);
    this.#columns = this.#newColumns();
    this.#row = 0;
  }

  /** The rows that were added since it was last asked. They stay, to be flushed. */
  newBlocks(): Block[] {
    const from = this.#reported;
    this.#reported = this.#rows;
    return this.#blocksFrom(from);
  }

  /** `blocks` are the writer's own, unless they come from a log. */
  flush(blocks: readonly Block[] = this.#blocksFrom(0)): void {
    if (blocks.length === 0) return;
    const chunk = this.#chunk;
    for (const { rows, columns } of blocks) {
      chunk.reset();
      chunk.rowCount = rows;
      for (const [index, cells] of columns.entries()) fill(bindings.data_chunk_get_vector(chunk.chunk, index), cells);
      this.#appender.appendDataChunk(chunk);
    }
    this.#appender.flushSync();
    this.#full.length = this.#row = this.#reported = 0;
    this.#columns = this.#newColumns();
  }

  /** Drops what has not been flushed. */
  close(): void {
    this.#appender.clear();
    this.#appender.closeSync();
  }

  #next(): Column {
    return this.#columns[this.#column++] as Column;
  }

  #newColumns(): Column[] {
    return this.#widths.map((width) => new Column(width));
  }

  get #rows(): number {
    return this.#full.length * CHUNK_ROWS + this.#row;
  }

  #blocksFrom(first: number): Block[] {
    const blocks: Block[] = [];
    for (let row = first; row < this.#rows; ) {
      const from = row % CHUNK_ROWS;
      const rows = Math.min(CHUNK_ROWS - from, this.#rows - row);
      const columns = this.#full[(row - from) / CHUNK_ROWS] ?? this.#columns;
      blocks.push({ rows, columns: columns.map((column) => column.slice(from, from + rows)) });
      row += rows;
    }
    return blocks;
  }
}
