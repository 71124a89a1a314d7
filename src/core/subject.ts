/** A service or an agent. All three parts identify it, so staging never stands for production. */
export interface SubjectRef {
  /** The plain `service.name` or agent name. */
  readonly subject: string;
  /** Empty when the telemetry names none. */
  readonly environment: string;
  readonly namespace: string;
}

/** Hot loops ask for the same subject's key many times in a row. */
let last: { readonly ref: SubjectRef; readonly key: string } | undefined;

export function subjectKey(ref: SubjectRef): string {
  if (!last || !sameSubject(last.ref, ref))
    last = { ref: refOf(ref), key: JSON.stringify([ref.environment, ref.namespace, ref.subject]) };
  return last.key;
}

export function sameSubject(a: SubjectRef, b: SubjectRef): boolean {
  return a.subject === b.subject && a.environment === b.environment && a.namespace === b.namespace;
}

/** The identity alone, without the other fields of whatever carries it. */
export function refOf({ subject, environment, namespace }: SubjectRef): SubjectRef {
  return { subject, environment, namespace };
}

export function describeSubject({ subject, environment, namespace }: SubjectRef): string {
  const name = namespace ? `${namespace}/${subject}` : subject;
  return environment ? `${name} (${environment})` : name;
}
