import type { SubjectRef } from "../core/subject.ts";
import { HOUR } from "../core/time.ts";
import { appliesTo } from "../detect/maintenance.ts";
import type { Source } from "../sources/source.ts";

/** For a name that is taken as given, since its subject may be new or idle. Says nothing when it cannot tell. */
export async function warningIfUnknown(
  scope: Partial<SubjectRef>,
  source: Pick<Source, "subjects">,
  now: number,
): Promise<string | undefined> {
  const seen = await source.subjects({ from: now - 2 * HOUR, to: now }).catch(() => undefined);
  if (!seen?.items.length || seen.truncated || seen.items.some((one) => appliesTo(scope, one))) return undefined;
  return "This matches no subject that sent telemetry in the last two hours. Check its name, environment and namespace against `nightdesk subjects`.";
}
