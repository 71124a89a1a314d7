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

/** One column of a chunk's rows, laid out as DuckDB holds it, so that one copy hands it over. */
class Column {
  readonly bytes: DataView<ArrayBuffer>;
  readonly width: number;
  readonly #texts: (string | undefined)[] = [];
  readonly #valid = new Uint8Array(CHUNK_ROWS / 8).fill(255);
  #hasNulls = false;

  constructor(width: number) {
    this.width = width;
    this.bytes = new DataView(new ArrayBuffer(width * CHUNK_ROWS));
  }

  set(row: number, cell: Cell): void {
    if (cell === null) {
      this.#valid[row >> 3] = (this.#valid[row >> 3] as number) & ~(1 << (row & 7));
      this.#hasNulls = true;
      if (this.width === 0) this.#texts.push(undefined);
    } else if (typeof cell === "string") this.#texts.push(cell);
    else if (typeof cell === "boolean") this.bytes.setUint8(row, Number(cell));
    else if (this.width === 8) this.bytes.setFloat64(8 * row, cell, true);
    else this.bytes.setInt32(4 * row, cell, true);
  }

  moveTo(vector: Vector, rows: number): void {
    if (this.width > 0) bindings.copy_data_to_vector(vector, 0, this.bytes.buffer, 0, rows * this.width);
    const texts = this.#texts.splice(0);
    for (let row = 0; row < texts.length; row++) {
      const text = texts[row];
      if (text !== undefined) bindings.vector_assign_string_element(vector, row, text);
    }
    if (!this.#hasNulls) return;
    bindings.vector_ensure_validity_writable(vector);
    bindings.copy_data_to_vector_validity(vector, 0, this.#valid.buffer, 0, this.#valid.length);
    this.#valid.fill(255);
    this.#hasNulls = false;
  }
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

  flush(): void {
    if (this.#row === 0 && this.#full.length === 0) return;
    for (const columns of this.#full.splice(0)) this.#append(columns, CHUNK_ROWS);
    if (this.#row > 0) this.#append(this.#columns, this.#row);
    this.#row = 0;
    this.#appender.flushSync();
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

  #append(columns: readonly Column[], rows: number): void {
    const chunk = this.#chunk;
    chunk.reset();
    chunk.rowCount = rows;
    for (const [index, column] of columns.entries())
      column.moveTo(bindings.data_chunk_get_vector(chunk.chunk, index), rows);
    this.#appender.appendDataChunk(chunk);
  }
}
