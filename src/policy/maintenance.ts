import { Refusal } from "../core/errors.ts";
import type { SubjectRef } from "../core/subject.ts";
import { type Instant, toMs } from "../core/time.ts";
import { maintenanceOf } from "../detect/maintenance.ts";
import type { MaintenanceWindow } from "../detect/settings.ts";
import { appendNext, type Journal, readStream, type Stamp } from "../state/journal.ts";

/** A window that a person opened. Those in the configuration have no id, and change with the file. */
export type OpenedWindow = Omit<MaintenanceWindow, "repeat"> & {
  readonly id: string;
  readonly from: Instant;
  readonly to: Instant;
  readonly reason?: string;
};

export interface MaintenanceEvent {
  readonly type: "maintenance.opened" | "maintenance.ended";
  /** As it is after the event. */
  readonly window: OpenedWindow;
}

export type WindowView = MaintenanceWindow &
  Partial<OpenedWindow> & { readonly actor?: string; readonly active: boolean };

const STREAM = "maintenance";

/** The configured windows and people's own. Ended ones are kept, so that a rebuild of detection gives the same answers. */
export class Maintenance {
  readonly #journal: Journal;
  readonly #configured: readonly MaintenanceWindow[];
  readonly #opened = new Map<string, OpenedWindow & { readonly actor: string }>();
  #seq = 0;
  #covers: ReturnType<typeof maintenanceOf>;

  private constructor(journal: Journal, configured: readonly MaintenanceWindow[]) {
    this.#journal = journal;
    this.#configured = configured;
    this.#covers = maintenanceOf(configured);
  }

  static async load(journal: Journal, configured: readonly MaintenanceWindow[]): Promise<Maintenance> {
    const maintenance = new Maintenance(journal, configured);
    await maintenance.refresh();
    return maintenance;
  }

  /** Takes in the changes that it has not seen, such as another replica's. */
  async refresh(): Promise<void> {
    const events = await readStream<MaintenanceEvent>(this.#journal.db, STREAM, this.#seq);
    for (const { window, actor, seq } of events.filter((event) => event.seq > this.#seq)) {
      this.#opened.set(window.id, { ...window, actor });
      this.#seq = seq;
    }
    this.#covers = maintenanceOf([...this.#configured, ...this.#opened.values()]);
  }

  readonly covers = (subject: SubjectRef, time: number): boolean => this.#covers(subject, time);

  /** Every window that a person has opened, ended ones too. */
  opened(): OpenedWindow[] {
    return [...this.#opened.values()];
  }

  /** Those that are not over. */
  list(now: number): WindowView[] {
    return [...this.#opened.values(), ...this.#configured]
      .filter(({ to }) => to === undefined || toMs(to) > now)
      .map((window) => {
        const { subject = "", environment = "", namespace = "" } = window;
        return { ...window, active: maintenanceOf([window])({ subject, environment, namespace }, now) };
      });
  }

  async open(window: OpenedWindow, stamp: Stamp): Promise<OpenedWindow> {
    if (window.to <= window.from || window.to <= stamp.at)
      throw new Refusal("invalid", `The window would be over already, at ${window.to}.`);
    return this.#record({ type: "maintenance.opened", window }, stamp);
  }

  async end(id: string, stamp: Stamp): Promise<OpenedWindow> {
    await this.refresh();
    const found = this.#opened.get(id);
    if (!found || found.to <= stamp.at)
      throw new Refusal("not-found", `There is no maintenance window ${id} that is not over.`);
    const { actor: _, ...window } = found;
    return this.#record({ type: "maintenance.ended", window: { ...window, to: stamp.at } }, stamp);
  }

  async #record(event: MaintenanceEvent, stamp: Stamp): Promise<OpenedWindow> {
    await this.#journal.transact((db) => appendNext(db, STREAM, event, stamp));
    await this.refresh();
    return event.window;
  }
}

export function describeMaintenance({ type, window, actor }: MaintenanceEvent & Stamp): string {
  const scope = [window.namespace, window.subject ?? "everything", window.environment && `in ${window.environment}`]
    .filter(Boolean)
    .join(" ");
  if (type === "maintenance.ended") return `${actor} ended the maintenance of ${scope}.`;
  return `${actor} set maintenance of ${scope} from ${window.from} to ${window.to}${window.reason ? `: "${window.reason}"` : ""}.`;
}
