import type { Journal } from "../state/journal.ts";
import { Duties } from "./duties.ts";
import { localQueue, type OpenQueue } from "./queue.ts";

/** How this process shares work with the others on its database. The embedded default has no others. */
export interface Replicas {
  readonly duties: Duties;
  readonly steps: OpenQueue;
  /** This one included. */
  count(): number;
  close(): Promise<void>;
}

export async function joinReplicas(
  url: string | undefined,
  journal: Journal,
  onError: (error: unknown) => void,
): Promise<Replicas> {
  if (!url) {
    const duties = new Duties(localQueue(onError), onError);
    return { duties, steps: localQueue(onError), count: () => 1, close: () => duties.close() };
  }
  const [{ Jobs }, { Presence }] = await Promise.all([import("./jobs.ts"), import("./presence.ts")]);
  const jobs = new Jobs(url, journal.db, onError);
  const presence = new Presence(url, () => journal.wake());
  const duties = new Duties(jobs.queue("duties"), onError);
  const close = async (): Promise<void> => {
    for (const part of [duties, jobs, presence]) await part.close();
  };
  try {
    await jobs.start();
    await presence.start(onError);
  } catch (error) {
    await close();
    throw error;
  }
  return { duties, steps: jobs.queue("steps"), count: () => presence.count(), close };
}
