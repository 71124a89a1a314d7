import { HOUR } from "../../core/time.ts";
import type { Catalog } from "../engine/catalog.ts";
import { Peers } from "./peers.ts";

/** How far back calls are taken from a supposed dependency once it proves to be a service. */
export const CORRECTION_REACH = HOUR;

export function peersIn(catalog: Catalog): Peers {
  const services = new Set(Array.from(catalog.operations.values.values(), ({ subject }) => subject));
  return new Peers(catalog.routes.values.values(), services, (subject) => catalog.subjects.get(subject));
}

/** The subjects that were taken for dependencies, and have turned out to be addresses of services. */
export function mistakenDependencies(catalog: Catalog): Set<number> {
  const { operations, subjects } = catalog;
  const peers = peersIn(catalog);
  const real = new Set<number>();
  const called = new Set<number>();
  for (const operation of operations.values.values()) {
    if (!operation.peer) continue;
    const { environment } = subjects.get(operation.subject);
    const subject = subjects.find({ subject: operation.peer, environment, namespace: "" });
    if (subject === undefined) continue;
    called.add(subject);
    if (peers.destinationOf(operation).kind === "dependency") real.add(subject);
  }
  return new Set([...called].filter((subject) => !real.has(subject)));
}
