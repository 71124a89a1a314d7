import type { Deed, Rule } from "../deed.ts";
import type { Docket } from "../docket.ts";

/** A call that ran although it broke a limit, rule or budget. One that the guard stopped broke nothing. */
export class Declared implements Rule {
  readonly #docket: Docket;

  constructor(docket: Docket) {
    this.#docket = docket;
  }

  judge({ broke: [broken], stopped, guard, tool, time }: Deed): void {
    if (!broken || stopped || guard?.approvedBy !== undefined) return;
    this.#docket.file(
      {
        ...{ failure: "limit-broken", tool, detail: "", severity: "critical", onset: time, count: 1 },
        summary: `A call to ${tool} was not stopped and broke a declared limit. ${broken.message}`,
        selector: { kind: "breaking" },
        // Only a change to the configuration moves a declared limit.
        accept: () => {},
      },
      time,
    );
  }
}
