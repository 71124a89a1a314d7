/** The ways in which an agent goes wrong. */
export const FAILURES = {
  "outsized-amount": "it acts with amounts or quantities far above its normal",
  "value-collapse": "a value that it sets has fallen far below its normal",
  "one-beneficiary": "it repeats an action for one beneficiary",
  "stuck-loop": "it repeats the same call without getting anywhere",
  "rate-surge": "it calls a tool far more often than usual",
  "error-surge": "its tool calls fail far more often than usual",
  "token-surge": "it spends far more tokens than usual",
  "limit-broken": "it broke a limit that the operator declared",
  "guard-trips": "the guard keeps stopping its calls",
} as const;

export type Failure = keyof typeof FAILURES;
