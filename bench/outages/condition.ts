/** How a service is doing at one moment, apart from what it suffers through the services that it calls. */
export interface Condition {
  /** Multiplies its own work. */
  readonly slowdown: number;
  /** Time that a request waits inside it. */
  readonly waitMs: number;
  readonly errorRate: number;
  readonly errorText: string;
  /** Time lost on the way to it and back. */
  readonly networkMs: number;
  readonly packetLoss: number;
  /** The share of requests that it answers without making its calls. */
  readonly skipRate: number;
  /** Requests from an unseen client, as a multiple of its usual traffic. */
  readonly extraTraffic: number;
  /** These three add to its usual use, as shares of the limit. */
  readonly cpu: number;
  readonly memory: number;
  readonly connections: number;
  readonly diskBytesPerSecond: number;
  readonly down: boolean;
  /** Counts since the recording began. A step in either starts new processes. */
  readonly releases: number;
  readonly restarts: number;
  /** A line that it logs now and then. */
  readonly remark: string;
}

export const HEALTHY: Condition = {
  slowdown: 1,
  waitMs: 0,
  errorRate: 0,
  errorText: "Request aborted: optimistic lock conflict on row",
  networkMs: 0,
  packetLoss: 0,
  skipRate: 0,
  extraTraffic: 0,
  cpu: 0,
  memory: 0,
  connections: 0,
  diskBytesPerSecond: 0,
  down: false,
  releases: 0,
  restarts: 0,
  remark: "",
};
