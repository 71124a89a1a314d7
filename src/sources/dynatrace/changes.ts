import { entryOf } from "../../core/maps.ts";
import { refOf, type SubjectRef, subjectKey } from "../../core/subject.ts";
import type { Window } from "../../core/time.ts";
import { textOf } from "../../telemetry/otlp/values.ts";
import { Presence } from "../../telemetry/presence.ts";
import type { Change, SubjectInfo } from "../source.ts";
import type { Cell } from "./cells.ts";
import { assign, fetchFrom, IDENTITY, pipe } from "./dql.ts";
import type { Fetched } from "./history.ts";
import type { DqlPort } from "./port.ts";
import { subjectOf, timeOf } from "./records.ts";
import type { DynatraceSettings } from "./settings.ts";

export function deploymentsStatement(window: Window, settings: DynatraceSettings): string {
  const fields = {
    ...IDENTITY,
    began: "coalesce(event.start, timestamp)",
    version: "coalesce(dt.event.deployment.version, deployment.version, service.version)",
    description: "event.name",
  };
  return pipe(
    fetchFrom("events", window, settings),
    `filter ${settings.deployments}`,
    "dedup event.id",
    `fields ${assign(fields)}`,
  );
}

export async function fetchDeployments(
  port: DqlPort,
  window: Window,
  settings: DynatraceSettings,
): Promise<Fetched<Change>> {
  const { records, truncated } = await port.run(deploymentsStatement(window, settings));
  const changes = records.map(
    (record): Change => ({
      ...subjectOf(record),
      kind: "deployment",
      time: timeOf(record.began),
      version: textOf(record.version),
      previousVersion: "",
      description: textOf(record.description),
    }),
  );
  // Dynatrace writes an event again when it ends, and that is no second deployment.
  return { rows: changes.filter(({ time }) => time >= window.from), truncated, tooLong: truncated };
}

/** Who was there, and at which versions, going by some cells. */
export class Roll {
  readonly #presence: Presence;
  readonly #refs: SubjectRef[] = [];

  constructor(cells: readonly Cell[], bucketMs: number) {
    this.#presence = new Presence(bucketMs);
    const [byKey, byHead] = [new Map<string, number>(), new Map<Cell["head"], number>()];
    for (const { head, time, seen } of cells.toSorted(
      (a, b) => (a.seen?.first ?? a.time) - (b.seen?.first ?? b.time),
    )) {
      const subject = entryOf(byHead, head, () =>
        entryOf(byKey, subjectKey(head), () => this.#refs.push(refOf(head)) - 1),
      );
      const kind = head.family === "requests" && !seen ? "dependency" : "service";
      this.#presence.add({ subject, kind, instance: "", ...(seen ?? { version: "", first: time, last: time }) });
    }
  }

  subjects(before: number): SubjectInfo[] {
    return this.#refs.flatMap((ref, subject) => {
      const known = this.#presence.describe(subject, before);
      return known ? [{ ...ref, ...known }] : [];
    });
  }

  versionChanges(): Change[] {
    return this.#refs.flatMap((ref, subject) =>
      this.#presence
        .changes(subject)
        .map((change) => ({ ...ref, ...change, kind: "version" as const, description: "" })),
    );
  }

  /** An event that gives only a name is about the one subject of that name, if there is only one. */
  complete(ref: SubjectRef): SubjectRef {
    const [only, second] = this.#refs.filter(({ subject }) => subject === ref.subject);
    return only && !second && !ref.environment && !ref.namespace ? only : refOf(ref);
  }
}
