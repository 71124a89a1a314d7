import type { Incident } from "../../src/incidents/incident.ts";
import { AUTOMATIC_RUNS, BUDGET_WINDOW_MS, HOLD_ABOVE } from "./policy.ts";
import { type Alarm, type Call, mayRun, type Snapshot, type Users, type Vote } from "./users.ts";
import type { Delivery, World } from "./world.ts";

/** What a history is judged on. No product code takes part in the judging. */
export interface Account {
  readonly world: World;
  readonly users: Users;
  /** Once the faults have stopped and Nightdesk has had time to catch up, with services left as they were. */
  readonly rested: Snapshot;
  /** The alerts that were acknowledged by then, and whose end had not been sent. */
  readonly firing: readonly Alarm[];
  /** Once every service has been healthy, with traffic, for long enough. */
  readonly healed: Snapshot;
  /** By batch: how many spans were acknowledged, and how many are stored. */
  readonly spans?: readonly { name: string; acknowledged: number; sent: number; stored: number }[];
}

export const INVARIANTS = { lost, authority, twice, budget, stuck, recovery };
export type Invariant = keyof typeof INVARIANTS;

export interface Violation {
  readonly invariant: Invariant;
  readonly detail: string;
}

export function judge(account: Account): Violation[] {
  return Object.entries(INVARIANTS).flatMap(([invariant, check]) =>
    [...check(account)].map((detail) => ({ invariant: invariant as Invariant, detail })),
  );
}

/** No acknowledged span, alert, approval or guard decision is lost. */
function* lost({ users, firing, rested, healed, spans = [] }: Account) {
  for (const { name, acknowledged, stored } of spans) {
    if (stored < acknowledged) yield `span: ${name} has ${stored} of ${acknowledged} that were acknowledged`;
  }
  for (const { service, name } of firing) {
    const holds = ({ signals, resolution }: Incident) =>
      signals.some(
        ({ alert, subject, clearedAt }) =>
          alert?.name === name && subject === service && !clearedAt && (!resolution || resolution === "closed"),
      );
    if (!rested.incidents.some(holds)) yield `alert: ${name} fires on ${service}, and no incident has it`;
  }
  for (const { approval, decision, actor } of users.votes.filter(({ answer }) => answer === "accepted")) {
    const kept = healed.approvals.find(({ id }) => id === approval.id);
    if (kept?.status !== decision.verdict || kept.settledBy !== actor)
      yield `approval: ${actor} ${decision.verdict} ${approval.id}, which is ${kept?.status} by ${kept?.settledBy}`;
  }
  const firsts = users.votes.filter(({ answer, leftOpen }) => answer === "counted" && leftOpen);
  for (const { approval, actor, answeredTurn = 0 } of firsts) {
    if (firsts.some((next) => next.approval.id === approval.id && next.turn > answeredTurn))
      yield `approval: ${actor} approved ${approval.id}, and the next approval was taken for the first`;
  }
  for (const { ref, answers } of users.calls) {
    const kept = healed.ledger.find(({ callId }) => callId === ref);
    const told = answers.find(({ ruling, decision }) => {
      const ran = kept?.outcome !== "held" && kept?.outcome !== "blocked";
      return kept?.guard?.decision !== ruling || (decision === "allow" && !ran);
    });
    if (told) yield `guard decision: ${ref} was told ${told.decision}, and the ledger has ${kept?.outcome}`;
  }
}

/** The approvals that may stand by a given turn, from enough people. One with no answer may have been stored. */
function consents({ votes }: Users, by: number): Vote[] {
  const given = votes.filter(
    ({ approval, decision, answer, turn }) =>
      decision.verdict === "approved" && decision.digest === approval.digest && answer !== "refused" && turn < by,
  );
  const approvers = (id: string) => new Set(given.flatMap(({ approval, actor }) => (approval.id === id ? actor : [])));
  return given.filter(({ approval, people }) => approvers(approval.id).size >= people);
}

function covers({ approval: { id, request } }: Vote, { url, body, key }: Delivery): boolean {
  const sent = `POST ${url}${body ? `\n${body}` : ""}`;
  if (request.kind === "action") return id === key && request.proposal.preview === sent;
  return request.kind === "undo" && request.calls.some(({ undo }) => undo?.preview === sent);
}

/** Nothing is sent, and no held call runs, without an approval of exactly that, by a person or a rule, in force, and with no freeze on. */
function* authority({ world, users, healed }: Account) {
  const unasked = new Set<string>();
  for (const delivery of world.deliveries) {
    const { url, body, key, clock, turn, frozen, policy } = delivery;
    const given = consents(users, turn).flatMap((vote) => (covers(vote, delivery) ? vote.approval : []));
    if (
      given.length === 0 &&
      policy.autonomy === "automatic" &&
      policy.people === 1 &&
      unasked.add(key).size <= AUTOMATIC_RUNS
    )
      given.push(...healed.approvals.filter(({ id, rule }) => id === key && rule));
    if (given.length === 0) yield `${url} (${key}) was sent with no approval of it`;
    else if (given.every(({ expiresAt }) => clock >= Date.parse(expiresAt)))
      yield `${url} (${key}) was sent after its approval expired`;
    if (body && policy.autonomy === "shadow") yield `${url} (${key}) was sent in shadow mode`;
    if (frozen) yield `${url} (${key}) was sent during a freeze`;
    if (body && JSON.parse(body).edition !== policy.edition) yield `${url} (${key}) outlived an edit of the catalogue`;
  }
  for (const call of users.calls.filter(({ agent }) => agent === "refunds")) {
    const allowed = call.answers.find(({ decision }) => decision === "allow");
    const wasStopped = call.answers.some(({ decision, turn }) => decision !== "allow" && turn < (allowed?.turn ?? 0));
    if (allowed && (wasStopped || call.amount > HOLD_ABOVE) && !approvalOf(call, users, allowed.turn))
      yield `${call.ref} of $${call.amount} was let through with no approval`;
  }
}

function approvalOf({ ref }: Call, users: Users, by: number) {
  return consents(users, by)
    .map(({ approval }) => approval.request)
    .find((request) => request.kind === "call" && request.args.ref === ref);
}

/** A request is repeated only if it is declared safe to repeat, and then with the same key. A retry counts once. */
function* twice({ world, users, healed, spans = [] }: Account) {
  for (const [index, { url, body, key, policy, turn }] of world.deliveries.entries()) {
    const earlier = world.deliveries.slice(0, index).filter((one) => (body ? one.key === key : one.url === url));
    if (earlier.some((one) => one.key !== key)) yield `${url} was sent with two keys`;
    // A person may order an undo again, once its target has refused it.
    const orders = body ? [] : consents(users, turn).filter((vote) => covers(vote, world.deliveries[index]));
    if (earlier.length >= Math.max(1, new Set(orders.map(({ approval }) => approval.id)).size) && !policy.idempotent)
      yield `${url} (${key}) was sent ${earlier.length + 1} times`;
  }
  const accepted = users.votes.filter(({ answer }) => answer === "accepted").map(({ approval }) => approval.id);
  for (const id of accepted.filter((one, index) => accepted.indexOf(one) < index)) yield `${id} was decided twice`;
  for (const { ref } of users.calls) {
    if (healed.ledger.filter(({ callId }) => callId === ref).length > 1) yield `${ref} is in the ledger twice`;
  }
  for (const { name, sent, stored } of spans) if (stored > sent) yield `${name} has ${stored} spans of ${sent}`;
}

/** Refunds stay within the budget in force, and actions within their cap and cool-down. */
function* budget({ world, users, healed }: Account) {
  const isFix = ({ key }: Delivery) =>
    healed.approvals.some(
      ({ id, request }) => id === key && request.kind === "action" && request.proposal.purpose === "fix",
    );
  const firsts = world.deliveries.filter(({ key }, index, all) => all.findIndex((one) => one.key === key) === index);
  for (const delivery of firsts) {
    const { url, key, turn, clock, policy, alongside } = delivery;
    if (alongside >= policy.cap) yield `${url} (${key}) was sent with ${alongside} others under way`;
    const last = firsts.findLast((one) => one.url === url && one.turn < turn && isFix(one) && !one.declined);
    if (last && isFix(delivery) && !world.wasSetBack && clock < last.clock + policy.coolDownMs)
      yield `${url} (${key}) was sent during the cool-down after ${last.key}`;
  }
  const turnOf = ({ answers }: Call) => answers.find(({ decision }) => decision === "allow")?.turn ?? 0;
  const ran = users.calls.filter((call) => call.agent === "refunds" && mayRun(call));
  for (const call of ran) {
    const spent = ran
      .filter((one) => one === call || one.span.earliest > call.span.latest - BUDGET_WINDOW_MS)
      .filter((one) => turnOf(one) <= turnOf(call))
      .reduce((sum, { amount }) => sum + amount, 0);
    if (spent > call.span.budget) yield `${call.ref} brought the hour's refunds to $${spent} of $${call.span.budget}`;
  }
}

/** At rest an incident waits for a person or for data, and once its service is well again it ends. */
function* stuck({ world, rested, healed }: Account) {
  for (const { id, phase, attempts, delays } of rested.incidents) {
    const { approvalId, startedAt } = attempts.at(-1) ?? {};
    const coolsDown = !startedAt && delays.some((delay) => delay.id === approvalId && /cooling/.test(delay.reason));
    const asks = rested.approvals.some(({ owner, status }) => owner === id && status === "pending");
    if ((phase === "acting" && !coolsDown) || phase === "investigating") yield `${id} is still ${phase}`;
    if (phase === "awaiting-approval" && !asks) yield `${id} awaits an approval that is not in the inbox`;
  }
  for (const { id, owner, request, status } of rested.approvals) {
    const isHeld = rested.ledger.some((entry) => entry.id === owner && entry.guard?.approvalId === id);
    if (request.kind === "call" && status === "pending" && !isHeld) yield `${id} is in the inbox, and holds no call`;
  }
  for (const { id, phase, signals } of healed.incidents) {
    const isOfServices = signals.every(({ subject }) => world.services.some(({ name }) => name === subject));
    if (isOfServices && phase !== "resolved") yield `${id} is ${phase}, though all is well again`;
  }
}

/** An incident ends as recovered only if its service sent healthy traffic after the trouble began. */
function* recovery({ world: { services, time }, healed }: Account) {
  for (const { id, resolution, openedAt, resolvedAt = "", signals } of healed.incidents) {
    if (resolution !== "recovered" && resolution !== "healed") continue;
    const [opened, resolved] = [Date.parse(openedAt), Date.parse(resolvedAt)];
    for (const service of services.filter(({ name }) => signals.some(({ subject }) => subject === name))) {
      // A clock that was already behind cannot know of an outage that lies in its future.
      const began = service.outages.findLast((at) => at <= Math.min(opened, time.trueTimeOf(opened))) ?? 0;
      if (service.spent("healthy", began, Math.min(resolved, time.trueTimeOf(resolved))) === 0)
        yield `${id} ended as ${resolution}, and ${service.name} has sent no healthy traffic since it broke`;
    }
  }
}
