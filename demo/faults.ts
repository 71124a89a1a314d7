export const FAULTS = ["overload", "bad-release", "connection-leak"] as const;

export type Fault = (typeof FAULTS)[number];
