import { AsyncLocalStorage } from "node:async_hooks";

/** One replica's right to a piece of work, which passes to another if it is not renewed. */
export interface Lease {
  /** A query that gives a row for as long as no other replica has been handed the work. */
  readonly proof: string;
  /** Throws once it has run out. */
  require(): void;
  lose(): void;
}

const held = new AsyncLocalStorage<{ lease?: Lease }>();

/** Whatever the work writes to the state is refused once the lease is lost. */
export async function underLease(lease: Lease, work: () => Promise<void>): Promise<void> {
  const holding: { lease?: Lease } = { lease };
  try {
    await held.run(holding, work);
  } finally {
    // Timers and connections that the work opened may go on to serve others.
    holding.lease = undefined;
  }
}

export function currentLease(): Lease | undefined {
  return held.getStore()?.lease;
}

/** The last check before an effect on the outside world. A single process has no leases, and always passes. */
export function requireLease(): void {
  currentLease()?.require();
}
