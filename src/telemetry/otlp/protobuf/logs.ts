import type { WireLog } from "../log.ts";
import { BYTES, FIXED64, VARINT, type Wire } from "./wire.ts";

export function readLog(wire: Wire, place: number): WireLog {
  const log: WireLog = {
    timeNanos: 0,
    observedNanos: 0,
    severityNumber: 0,
    severityText: "",
    body: null,
    eventName: "",
    traceId: "",
    spanId: "",
  };
  const end = wire.open(place);
  for (let tag = wire.tag(end); tag; tag = wire.tag(end)) {
    if (tag === ((1 << 3) | FIXED64)) log.timeNanos = wire.fixed64();
    else if (tag === ((2 << 3) | VARINT)) log.severityNumber = wire.reader.int32();
    else if (tag === ((3 << 3) | BYTES)) log.severityText = wire.text();
    else if (tag === ((5 << 3) | BYTES)) log.body = wire.value(wire.reader.pos);
    else if (tag === ((9 << 3) | BYTES)) log.traceId = wire.encoded("hex");
    else if (tag === ((10 << 3) | BYTES)) log.spanId = wire.encoded("hex");
    else if (tag === ((11 << 3) | FIXED64)) log.observedNanos = wire.fixed64();
    else if (tag === ((12 << 3) | BYTES)) log.eventName = wire.text();
    else wire.skip(tag);
  }
  return log;
}
