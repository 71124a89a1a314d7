import type { LogRecord, OtlpSignal, SpanRecord } from "../../records.ts";
import type { BatchBuilder } from "../batch.ts";
import { toLog } from "../log.ts";
import { type Origin, originOf } from "../resource.ts";
import { Known } from "./known.ts";
import { readLog } from "./logs.ts";
import { readScopeMetrics } from "./metrics.ts";
import { SpanReader } from "./spans.ts";
import { Wire } from "./wire.ts";

const ORIGINS = new Known<Origin>();

/** All three signals nest alike: groups in field 1, each with its resource in 1 and scopes in 2, their items in 2. */
export function readProtobuf(bytes: Buffer, signal: OtlpSignal, batch: BatchBuilder): void {
  const wire = new Wire(bytes, batch);
  const spans = new SpanReader(wire);
  wire.each(bytes.length, 1, (group) => {
    const place = wire.find(group, 1);
    const end = wire.open(place);
    const origin = ORIGINS.of(1, bytes, place, end, () => originOf(wire.attributes(place, 1)));
    const resource = batch.resource(origin);
    const span = (place: number): SpanRecord => spans.read(resource, place);
    const log = (place: number): LogRecord => toLog(resource, readLog(wire, place));
    wire.each(wire.open(group), 2, (scope) => {
      if (signal === "metrics") readScopeMetrics(wire, resource, origin.digest(), scope);
      else if (signal === "traces") wire.each(wire.open(scope), 2, (place) => batch.add(batch.spans, span, place));
      else wire.each(wire.open(scope), 2, (place) => batch.add(batch.logs, log, place));
    });
  });
}
