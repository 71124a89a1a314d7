import { type Loop, steadily } from "../core/repeat.ts";
import { SECOND } from "../core/time.ts";
import { expectationsIn } from "../incidents/store.ts";
import type { Nightdesk } from "../nightdesk.ts";

type Hearers = Pick<Nightdesk, "journal" | "maintenance" | "detection" | "guard" | "desk" | "onError">;

const EVENTS_PER_READ = 200;

/** Tells this replica's memory, and the agents that wait on it, of what people decided on the others. */
export async function followOthers(parts: Hearers, closing: AbortSignal): Promise<Loop> {
  const { journal, maintenance, detection, guard, desk, onError } = parts;
  let position = await journal.head();
  await maintenance.refresh();
  const follow = async (): Promise<void> => {
    for await (const events of journal.follow<{ type: string; resolution?: string }>(
      position,
      EVENTS_PER_READ,
      closing,
    )) {
      for (const { type, stream, resolution, position: at } of events) {
        if (type.startsWith("maintenance.")) await maintenance.refresh();
        else if (type === "approval.settled") guard.wake(stream);
        else if (type === "incident.resolved" && resolution === "expected")
          for (const expectation of expectationsIn(await desk.incidents.get(stream))) detection.expect(expectation);
        position = at;
      }
    }
  };
  return steadily(follow, SECOND / 2, (error) => closing.aborted || onError(error));
}
