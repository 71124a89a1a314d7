import type { Client } from "../src/cli/client.ts";
import { timelineLine } from "../src/cli/incident-text.ts";
import { print } from "../src/cli/output.ts";
import type { Incident, IncidentSummary } from "../src/incidents/incident.ts";
import { isRoutine } from "../src/reports/timeline.ts";
import type { TimelineEntry } from "../src/server/views.ts";

/** Prints each event of each incident, once. */
export class Narrator {
  readonly #api: Client;
  readonly #told = new Set<number>();
  readonly #finished = new Set<string>();

  constructor(api: Client) {
    this.#api = api;
  }

  /** Returns the incidents that were not yet told to their end, oldest first, in a state that has been told. */
  async catchUp(): Promise<Incident[]> {
    const incidents: Incident[] = [];
    for (const { id } of (await this.#api.all<IncidentSummary>("/incidents")).toReversed()) {
      if (this.#finished.has(id)) continue;
      const incident = await this.#api.get<Incident>(`/incidents/${id}`);
      const entries = await this.#api.all<TimelineEntry>(`/incidents/${id}/events`);
      for (const entry of entries) {
        if (!this.#told.has(entry.position) && !isRoutine(entry, entries)) print(timelineLine(entry));
        this.#told.add(entry.position);
      }
      if (incident.resolution) this.#finished.add(id);
      incidents.push(incident);
    }
    return incidents;
  }
}
