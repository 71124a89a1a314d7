import type { Meter } from "@opentelemetry/api";
import { z } from "zod";
import { toInstant } from "../../src/core/time.ts";
import { failure, ok, type Reply, type Routes } from "./router.ts";
import type { Telemetry } from "./telemetry.ts";

const releaseRequest = z.strictObject({ version: z.string() });

export interface DeploymentState {
  readonly version: string;
  /** Empty when there is nothing to roll back to. */
  readonly previousVersion: string;
  readonly startedAt: string;
}

export interface Lifecycle {
  /** Adds the service's own instruments to each new instance. */
  readonly observe?: (meter: Meter) => void;
  /** Drops what a restart drops. */
  readonly reset?: () => void;
}

/** The releases of a service, and the endpoints that move between them. */
export class Deployment {
  readonly #telemetry: Telemetry;
  readonly #lifecycle: Lifecycle;
  readonly #built: Set<string>;
  /** Oldest first; the last is running. A release that was rolled back leaves it. */
  #history: readonly string[];
  #startedAt = 0;

  constructor(telemetry: Telemetry, history: readonly string[], lifecycle: Lifecycle = {}) {
    this.#telemetry = telemetry;
    this.#lifecycle = lifecycle;
    this.#built = new Set(history);
    this.#history = history;
    this.#start();
  }

  get state(): DeploymentState {
    const [version = "", previousVersion = ""] = this.#history.toReversed();
    return { version, previousVersion, startedAt: toInstant(this.#startedAt) };
  }

  get routes(): Routes {
    return {
      "POST /admin/release": ({ body }) => this.#release(releaseRequest.parse(body).version),
      "POST /admin/restart": () => {
        this.#lifecycle.reset?.();
        this.#start();
        return ok(this.state);
      },
    };
  }

  deploy(version: string): void {
    if (version === this.state.version) return;
    const earlier = this.#history.indexOf(version);
    this.#history = earlier < 0 ? [...this.#history, version] : this.#history.slice(0, earlier + 1);
    this.#built.add(version);
    this.#start();
  }

  #release(version: string): Reply {
    if (!this.#built.has(version)) return failure(404, `The releases are ${[...this.#built].join(", ")}.`);
    this.deploy(version);
    return ok(this.state);
  }

  #start(): void {
    this.#startedAt = Date.now();
    const meter = this.#telemetry.startInstance(this.state.version);
    this.#lifecycle.observe?.(meter);
  }
}
