/** Rejects one record and spares the rest. Not an `Error`: a stack for each of a million records is too dear. */
export class BadRecord {
  readonly reason: string;

  constructor(reason: string) {
    this.reason = reason;
  }
}
