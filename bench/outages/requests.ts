import { SECOND } from "../../src/core/time.ts";
import type { Journal, SpanIds } from "./journal.ts";
import type { Instance, Outcome, RunningService } from "./process.ts";
import type { Random } from "./random.ts";
import { type Call, type Endpoint, isInstrumented, LAYERS, type Service } from "./system.ts";

export interface World {
  readonly random: Random;
  readonly journal: Journal;
  running(service: Service): RunningService;
}

const RETRANSMIT_MS = 200;
const SLOW_CALL_MS = 400;

/** Plays one request from outside through the system. Only a sampled one leaves spans and logs. */
export function request(world: World, endpoint: Endpoint, at: number, sampled: boolean): void {
  const { random } = world;
  const running = world.running(endpoint.service);
  if (running.condition.down) return;
  const instance = random.pick(running.instances);
  const ids = sampled ? { traceId: random.hex(32), spanId: random.hex(16) } : undefined;
  instance.tally.seenByCallers.push(serve(world, endpoint, instance, "server", at, ids));
}

function childOf(random: Random, parent: SpanIds | undefined): SpanIds | undefined {
  return parent && { traceId: parent.traceId, spanId: random.hex(16), parentSpanId: parent.spanId };
}

function serve(
  world: World,
  endpoint: Endpoint,
  instance: Instance,
  kind: "server" | "consumer",
  start: number,
  ids: SpanIds | undefined,
): Outcome {
  const { random, journal } = world;
  const { service, operation } = endpoint;
  const running = world.running(service);
  const { condition } = running;
  const straggle = random.chance(0.01) ? random.next() ** -0.5 * 2 : 1;
  const workMs = operation.medianMs * random.spread(operation.sigma) * straggle * condition.slowdown;
  let now = start + workMs / 2 + (condition.waitMs && condition.waitMs * random.spread(0.5));
  let error = random.chance(service.errorRate + condition.errorRate) ? condition.errorText : undefined;
  let troubled = false;
  const skips = random.chance(condition.skipRate);

  for (const step of skips ? [] : operation.steps) {
    if (error) break;
    const stepStart = now;
    for (const call of step) {
      if (!random.chance(call.probability)) continue;
      const { ms, failed } = (call.mode === "queued" ? publish : invoke)(world, instance, call, stepStart, ids);
      now = Math.max(now, stepStart + ms);
      troubled ||= failed || ms > SLOW_CALL_MS;
      if (failed && call.mode === "required") error = `Call to ${call.service.name} failed, request`;
      else if (failed && ids) journal.log(instance, now, "WARN", `Using a fallback for ${call.service.name}`, ids);
    }
  }

  const outcome = { ms: now + workMs / 2 - start, failed: error !== undefined };
  running.requests++;
  if (troubled) running.troubled++;
  instance.tally.served.push(outcome);
  if (ids && isInstrumented(service)) {
    journal.span(instance, ids, kind, endpoint, start, outcome);
    const item = random.integer(1000, 99_999);
    if (error) journal.log(instance, now, "ERROR", `${error} ${item}`, ids);
    else if (!skips && random.chance(0.4)) {
      journal.log(instance, now, "INFO", `Finished ${operation.name} for user ${item}`, ids);
    }
  }
  return outcome;
}

function invoke(world: World, caller: Instance, call: Call, start: number, parent: SpanIds | undefined): Outcome {
  const { random } = world;
  const { condition, instances } = world.running(call.service);
  const callee = random.pick(instances);
  const ids = childOf(random, parent);
  let networkMs = (0.8 + condition.networkMs) * random.spread(0.25);
  for (let backOff = RETRANSMIT_MS; random.chance(condition.packetLoss); backOff *= 2) {
    networkMs += backOff;
    callee.tally.droppedPackets++;
  }
  // Callers nearer the user wait longer, and the callee works on after its caller has given up.
  const timeoutMs = (LAYERS + 1 - call.service.layer) * SECOND;
  const answer = condition.down
    ? { ms: 0, failed: true }
    : serve(world, call, callee, "server", start + networkMs / 2, childOf(random, ids));
  const ms = answer.ms + networkMs;
  const outcome = { ms: Math.min(ms, timeoutMs), failed: answer.failed || ms > timeoutMs };

  callee.tally.seenByCallers.push(outcome);
  const earlier = caller.tally.called.get(call.service);
  if (earlier) earlier.push(outcome);
  else caller.tally.called.set(call.service, [outcome]);
  if (ids) world.journal.span(caller, ids, "client", call, start, outcome);
  return outcome;
}

function publish(world: World, caller: Instance, call: Call, start: number, parent: SpanIds | undefined): Outcome {
  const { random } = world;
  const { condition, instances } = world.running(call.service);
  const ids = childOf(random, parent);
  const sent = { ms: random.spread(0.3), failed: false };
  if (ids) world.journal.span(caller, ids, "producer", call, start, sent);
  if (!condition.down) {
    const consumer = random.pick(instances);
    const deliveredAt = start + sent.ms + 40 * random.spread(1);
    consumer.tally.seenByCallers.push(serve(world, call, consumer, "consumer", deliveredAt, childOf(random, ids)));
  }
  return sent;
}
