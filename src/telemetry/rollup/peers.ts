import { entryOf } from "../../core/maps.ts";
import type { SubjectRef } from "../../core/subject.ts";
import type { Operation } from "./trace.ts";

/** A client span of `caller` that a trace has shown to be answered by `callee`. */
export interface Route {
  readonly caller: number;
  readonly peer: string;
  readonly name: string;
  readonly callee: number;
  readonly operation: string;
}

export type Destination =
  | { readonly kind: "service"; readonly subject: number; readonly operation: string }
  | { readonly kind: "dependency"; readonly ref: SubjectRef }
  /** No peer is named, or several services answer behind it, and a guess could blame the wrong one. */
  | { readonly kind: "unknown" };

/** Works out whom a client span called when no span came from the other side. */
export class Peers {
  readonly #routes = new Map<string, Route[]>();
  readonly #servicesByName = new Map<string, number[]>();
  readonly #refOf: (subject: number) => SubjectRef;

  /** `services` are the subjects that send spans. */
  constructor(routes: Iterable<Route>, services: Iterable<number>, refOf: (subject: number) => SubjectRef) {
    this.#refOf = refOf;
    for (const route of routes) {
      for (const key of this.#keys(route.caller, route.peer, route.name))
        entryOf(this.#routes, key, () => []).push(route);
    }
    for (const service of services) {
      const { environment, subject } = refOf(service);
      entryOf(this.#servicesByName, JSON.stringify([environment, subject.toLowerCase()]), () => []).push(service);
    }
  }

  destinationOf({ subject, peer, name }: Operation): Destination {
    const routes =
      this.#keys(subject, peer, name)
        .map((key) => this.#routes.get(key))
        .find(Boolean) ?? [];
    const [route] = routes;
    if (route) {
      if (routes.some(({ callee }) => callee !== route.callee)) return { kind: "unknown" };
      const certain = routes.every((other) => other.operation === route.operation && other.name === name);
      return { kind: "service", subject: route.callee, operation: certain ? route.operation : name };
    }
    if (!peer) return { kind: "unknown" };
    const { environment, namespace } = this.#refOf(subject);
    const named = (this.#servicesByName.get(JSON.stringify([environment, serviceNameOf(peer)])) ?? []).filter(
      (service) => service !== subject,
    );
    const service = named.length === 1 ? named[0] : named.find((other) => this.#refOf(other).namespace === namespace);
    if (service !== undefined) return { kind: "service", subject: service, operation: name };
    return { kind: "dependency", ref: { subject: peer, environment, namespace: "" } };
  }

  /** From the most to the least particular. */
  #keys(caller: number, peer: string, name: string): string[] {
    const wider = peer
      ? [
          [caller, peer],
          [this.#refOf(caller).environment, peer],
        ]
      : [];
    return [[caller, peer, name], ...wider].map((key) => JSON.stringify(key));
  }
}

/** `payments:8080` and `payments.shop.svc.cluster.local` name a service; `payments.example.com` may be anyone's. */
function serviceNameOf(peer: string): string {
  return peer
    .toLowerCase()
    .replace(/:\d+$/, "")
    .replace(/\.(?:[^.]+\.svc(?:\..*)?|(?:.*\.)?(?:local|internal|consul))$/, "");
}
