/** A service or an agent. All three parts identify it, so staging never stands for production. */
export interface SubjectRef {
  /** The plain `service.name` or agent name. */
  readonly subject: string;
  /** Empty when the telemetry names none. */
  readonly environment: string;
  readonly namespace: string;
}

export function subjectKey(ref: SubjectRef): string {
  return JSON.stringify([ref.environment, ref.namespace, ref.subject]);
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
