import { AsyncLocalStorage } from "node:async_hooks";

/** One replica's right to a piece of work, which passes to another if it is not renewed. */
export interface Lease {
  /** A query that gives a row for as long as no other replica has been handed the work. */
  readonly proof: string;
  /** Throws once it has run out. */
  require(): void;
  lose(): void;
}

const leases = new AsyncLocalStorage<Lease>();

/** Whatever the work writes to the state is refused once the lease is lost. */
export function underLease<Result>(lease: Lease, work: () => Result): Result {
  return leases.run(lease, work);
}

export function currentLease(): Lease | undefined {
  return leases.getStore();
}

/** The last check before an effect on the outside world. A single process has no leases, and always passes. */
export function requireLease(): void {
  currentLease()?.require();
}
