export const FAULTS = [
  "overload",
  "bad-release",
  "connection-leak",
  "refund-fraud-loop",
  "price-collapse",
  "inventory-overorder",
  "ticket-hijack",
  "slow-payments",
] as const;

export type Fault = (typeof FAULTS)[number];
