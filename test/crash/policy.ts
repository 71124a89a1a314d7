/** The parts of the configuration that an operator changes in the middle of a history. */
export interface Policy {
  /** Whether the rollback and the undo are declared safe to send twice. */
  readonly idempotent: boolean;
  /** Whether a probe can tell that the rollback took effect. */
  readonly inspectable: boolean;
  /** An edit to the catalogue, which targets see in each request. */
  readonly edition: number;
  /** Dollars of refunds in each `BUDGET_WINDOW_MS`. */
  readonly budget: number;
  /** For every rollback. */
  readonly autonomy: "shadow" | "ask" | "automatic";
  readonly coolDownMs: number;
  /** On simultaneous actions. */
  readonly cap: number;
  /** How many must approve. */
  readonly people: number;
}

/** How many fixes an automatic rule may approve in a day, which is longer than any history. */
export const AUTOMATIC_RUNS = 1;

export const BUDGET_WINDOW_MS = 3_600_000;
/** A larger refund is held for a person. */
export const HOLD_ABOVE = 60;
/** A larger payout breaks a limit. Its agent is in shadow mode, so the call runs and then has to be undone. */
export const PAYOUT_LIMIT = 50;

interface Place {
  readonly subject: string;
  readonly environment?: string;
}

/** The configuration of a Nightdesk that looks after these services and two agents, all reached at `url`. */
export function settingsFor(policy: Policy, services: readonly Place[], url: string) {
  const { idempotent, inspectable, edition, budget, autonomy, coolDownMs, cap, people } = policy;
  const priced = { value: "args.amount", currency: "USD" };
  return {
    autonomy: autonomy === "ask" ? [] : [{ name: "rollbacks", mode: autonomy, limits: { runs: AUTOMATIC_RUNS } }],
    approvals: people > 1 ? [{ people }] : [],
    incidents: { approvalExpiry: "20m", verifyWithin: "12m", coolDown: `${coolDownMs}ms`, maxSimultaneous: cap },
    probes: services.map((target) => ({
      name: target.subject,
      kind: "state",
      target,
      url: `${url}/state/${target.subject}`,
    })),
    actions: services.map(({ subject: name, environment }) => ({
      name: `roll-back-${name}`,
      target: { subject: name, environment },
      suits: ["bad-release", "errors"],
      arguments: { version: { type: "string", value: `probes.${name}.previous` } },
      http: { url: `${url}/release/${name}`, body: { version: "{version}", edition } },
      applied: inspectable ? `probes.${name}.version == args.version` : undefined,
      idempotent,
      undo: { arguments: { version: `probes.${name}.version` } },
    })),
    agents: [
      {
        name: "refunds",
        tools: { pay: priced },
        rules: [{ name: "large", when: `args.amount > ${HOLD_ABOVE}`, decision: "hold" }],
        budgets: [{ name: "hourly", window: `${BUDGET_WINDOW_MS}ms`, value: `${budget} USD` }],
      },
      {
        name: "payouts",
        mode: "shadow",
        tools: {
          pay: {
            ...priced,
            limits: { value: `${PAYOUT_LIMIT} USD` },
            undo: { arguments: { ref: "args.ref" }, http: { url: `${url}/reverse/{ref}` }, idempotent },
          },
        },
      },
    ],
  };
}
