import { Readable } from "node:stream";
import { type ClickHouseClient, ClickHouseError, ClickHouseLogLevel, createClient } from "@clickhouse/client";
import { messageOf, Refusal } from "../../core/errors.ts";
import { MINUTE } from "../../core/time.ts";
import type { Address } from "./address.ts";
import type { Rows } from "./rows.ts";

export type Parameters = Readonly<Record<string, string | number | readonly (string | number)[]>>;

const SETTINGS = {
  // An insert returns once its rows are stored: on their shards, and on most replicas of each.
  async_insert: 0,
  distributed_foreground_insert: 1,
  insert_quorum: "auto",
  max_partitions_per_insert_block: "0",
  // Reads go to the replica that writes go to, and fail rather than leave out a shard or use a stale replica.
  load_balancing: "first_or_random",
  prefer_localhost_replica: 0,
  skip_unavailable_shards: 0,
  fallback_to_stale_replicas_for_distributed_queries: 0,
  // Each subquery asks about rows that share a shard with those of its query.
  distributed_product_mode: "local",
  // A query that fails half-way must not look like a short answer.
  wait_end_of_query: 1,
  http_write_exception_in_output_format: 0,
  output_format_json_quote_64bit_integers: 0,
} as const;

/** ClickHouse takes no parameter of more than 128 KiB. */
const IDS_A_PARAMETER = 7000;

/** ClickHouse gave no answer at all, as opposed to turning down one query. */
export class Unreachable extends Refusal {}

/** The official client, with our settings. Whatever fails is a "busy" refusal that holds no password. */
export class Client {
  readonly #client: ClickHouseClient;
  readonly #name: string;

  constructor({ url, database }: Address, timeoutMs = MINUTE) {
    this.#name = `ClickHouse at ${new URL(url).host}`;
    this.#client = createClient({
      url,
      database,
      application: "nightdesk",
      request_timeout: timeoutMs,
      use_multipart_params_auto: true,
      clickhouse_settings: SETTINGS,
      log: { level: ClickHouseLogLevel.OFF },
    });
  }

  async run(query: string, parameters?: Parameters): Promise<void> {
    await this.#asked(this.#client.command({ query, query_params: parameters }));
  }

  async rows<Row>(query: string, parameters?: Parameters): Promise<Row[]> {
    const rows: Row[] = [];
    await this.each<Row>(query, parameters, (row) => rows.push(row));
    return rows;
  }

  async each<Row>(query: string, parameters: Parameters | undefined, visit: (row: Row) => void): Promise<void> {
    const result = await this.#asked(
      this.#client.query({ query, query_params: parameters, format: "JSONCompactEachRow" }),
    );
    for await (const rows of this.#streamed(result.stream())) for (const row of rows) visit(row.json() as Row);
  }

  /** The answer as whole rows of `width` bytes in RowBinary, many at a time. */
  async *binary(query: string, parameters: Parameters, width: number): AsyncGenerator<DataView> {
    const { stream } = await this.#asked(
      this.#client.exec({ query: `${query} FORMAT RowBinary`, query_params: parameters }),
    );
    let rest: Buffer = Buffer.alloc(0);
    for await (const chunk of this.#streamed<Buffer>(stream)) {
      const bytes = rest.length > 0 ? Buffer.concat([rest, chunk]) : chunk;
      const whole = bytes.length - (bytes.length % width);
      rest = bytes.subarray(whole);
      yield new DataView(bytes.buffer, bytes.byteOffset, whole);
    }
  }

  /** `rows` have all the table's columns, in order. */
  async insert(table: string, rows: Rows): Promise<void> {
    if (rows.length === 0) return;
    const values = Readable.from([rows.bytes()], { objectMode: false });
    const { stream } = await this.#asked(this.#client.exec({ query: `INSERT INTO ${table} FORMAT RowBinary`, values }));
    await this.#asked(stream.toArray());
  }

  close(): Promise<void> {
    return this.#client.close();
  }

  #asked<Answer>(answer: Promise<Answer>): Promise<Answer> {
    return answer.catch((error: unknown) => Promise.reject(this.#refusal(error)));
  }

  async *#streamed<Chunk>(stream: AsyncIterable<Chunk>): AsyncGenerator<Chunk> {
    try {
      yield* stream;
    } catch (error) {
      throw this.#refusal(error);
    }
  }

  #refusal(error: unknown): Refusal {
    if (error instanceof ClickHouseError) return new Refusal("busy", `${this.#name} refused: ${error.message.trim()}`);
    const cause = error instanceof AggregateError ? error.errors[0] : error;
    return new Unreachable("busy", `${this.#name} does not answer: ${messageOf(cause)}`);
  }
}

/** A condition that `column` is one of `ids`, however many, and its parameters. */
export function oneOf(column: string, ids: readonly number[]): [condition: string, parameters: Parameters] {
  const lists = Array.from({ length: Math.ceil(ids.length / IDS_A_PARAMETER) }, (_, index) => [
    `ids${index}`,
    ids.slice(index * IDS_A_PARAMETER, (index + 1) * IDS_A_PARAMETER),
  ]);
  const conditions = lists.map(([name]) => `${column} IN {${name}:Array(UInt64)}`);
  return [`(${conditions.join(" OR ") || "false"})`, Object.fromEntries(lists)];
}

/** Any text as a parameter that `unhex` restores. The client fails on half a surrogate pair. */
export function hexOf(text: string): string {
  return Buffer.from(text).toString("hex");
}

/** Waits for all, so that a failure leaves nothing under way. */
export async function allStored(inserts: readonly Promise<void>[]): Promise<void> {
  await Promise.allSettled(inserts);
  await Promise.all(inserts);
}
