import type { Meter } from "@opentelemetry/api";

export class PoolTimeout extends Error {
  override readonly name = "PoolTimeout";
}

/** Gives a connection back. */
export type Release = () => void;

/** A fixed number of connections, handed out first come, first served. */
export class Pool {
  readonly size: number;
  readonly #timeoutMs: number;
  readonly #waiting = new Set<() => void>();
  #used = 0;
  #timeouts = 0;

  constructor(size: number, timeoutMs: number) {
    this.size = size;
    this.#timeoutMs = timeoutMs;
  }

  get idle(): number {
    return this.size - this.#used;
  }

  async acquire(): Promise<Release> {
    if (this.idle > 0) this.#used += 1;
    else await this.#handOver();
    return () => {
      const [next] = this.#waiting;
      if (next) next();
      else this.#used -= 1;
    };
  }

  /** Reports the pool under the semantic conventions for database clients. */
  observe(meter: Meter, name: string): void {
    const pool = { "db.client.connection.pool.name": name };
    const connections = { unit: "{connection}" };
    meter.createObservableUpDownCounter("db.client.connection.count", connections).addCallback((result) => {
      result.observe(this.#used, { ...pool, "db.client.connection.state": "used" });
      result.observe(this.idle, { ...pool, "db.client.connection.state": "idle" });
    });
    meter
      .createObservableUpDownCounter("db.client.connection.max", connections)
      .addCallback((result) => result.observe(this.size, pool));
    meter
      .createObservableUpDownCounter("db.client.connection.pending_requests", { unit: "{request}" })
      .addCallback((result) => result.observe(this.#waiting.size, pool));
    const timeoutsBefore = this.#timeouts;
    meter
      .createObservableCounter("db.client.connection.timeouts", { unit: "{timeout}" })
      .addCallback((result) => result.observe(this.#timeouts - timeoutsBefore, pool));
  }

  #handOver(): Promise<void> {
    return new Promise((resolve, reject) => {
      const take = (): void => {
        this.#waiting.delete(take);
        clearTimeout(timer);
        resolve();
      };
      const timer = setTimeout(() => {
        this.#waiting.delete(take);
        this.#timeouts += 1;
        reject(new PoolTimeout(`timed out after ${this.#timeoutMs} ms waiting for a connection from the pool`));
      }, this.#timeoutMs);
      this.#waiting.add(take);
    });
  }
}
