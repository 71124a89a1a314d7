import { boundedKey } from "../core/digest.ts";
import { formatNumber, plural } from "../core/format.ts";
import { entryOf } from "../core/maps.ts";
import { refOf, type SubjectRef, subjectKey } from "../core/subject.ts";
import { toInstant } from "../core/time.ts";
import { SEVERITIES, type Signal } from "../detect/signal.ts";
import { type Naming, subjectNamed } from "../sources/naming.ts";
import type { Alert, StoredAlert } from "./alert.ts";

const LONGEST_NAME = 255;

/** An alert that names no subject is its own. */
export function namedBy(alert: Alert, naming: Naming): SubjectRef {
  const { labels, entity, name } = alert;
  const named = subjectNamed(naming, labels, entity) ?? subjectNamed(naming, labels, name);
  const { subject = "alert", environment = "", namespace = "" } = named ?? {};
  const cut = (part: string): string => part.slice(0, LONGEST_NAME);
  return { subject: cut(subject), environment: cut(environment), namespace: cut(namespace) };
}

/**
 * Alerts often say less than telemetry does, or give a Kubernetes namespace where it gives none. Such an alert is about
 * the one known subject that fits. An environment that it does state is never overruled.
 */
export function placeAmong(named: SubjectRef, namesakes: readonly SubjectRef[]): SubjectRef {
  if (namesakes.some((one) => subjectKey(one) === subjectKey(named))) return named;
  const [only, ...others] = namesakes.filter(
    ({ environment, namespace }) =>
      (!named.environment || named.environment === environment) &&
      (!named.namespace || !namespace || named.namespace === namespace),
  );
  return only && others.length === 0 ? refOf(only) : named;
}

export function signalKeyOf({ vendor, name, about }: StoredAlert): string {
  return boundedKey(`alert${JSON.stringify([vendor, name])}${subjectKey(about)}`);
}

/** One signal for each rule and subject, however many instances it fires for. */
export function signalsOf(alerts: readonly StoredAlert[]): Signal[] {
  const groups = new Map<string, StoredAlert[]>();
  for (const alert of alerts) entryOf(groups, signalKeyOf(alert), () => []).push(alert);
  return [...groups].flatMap(([key, group]) => {
    const rank = ({ severity }: StoredAlert): number => SEVERITIES.indexOf(severity);
    const [worst] = group.sort((a, b) => rank(b) - rank(a) || a.startsAt - b.startsAt);
    if (!worst) return [];
    const { vendor, name, url, about, severity, kind = "behaviour" } = worst;
    const shared = Object.entries(worst.labels).filter(([label, value]) =>
      group.every(({ labels }) => labels[label] === value),
    );
    return {
      ...about,
      key,
      origin: "alerts",
      kind,
      severity,
      onsetAt: toInstant(group.reduce((first, { startsAt }) => Math.min(first, startsAt), worst.startsAt)),
      summary: describe(worst, group.length),
      alert: { vendor, name, count: group.length, labels: Object.fromEntries(shared), url },
    };
  });
}

function describe({ vendor, name, about, summary, cut }: StoredAlert, count: number): string {
  const where = about.subject === name ? "" : ` on ${about.subject}`;
  const many = count > 1 ? ` (${formatNumber(count)} alerts)` : "";
  const said = summary ? `: ${summary.replace(/\.$/, "")}` : "";
  const more = cut ? ` It left ${plural(cut, "more alert")} out of its message.` : "";
  return `${vendor} reports ${name}${where}${many}${said}.${more}`;
}
