import type { JsonObject } from "../../../core/json.ts";
import type { Resource, SpanRecord } from "../../records.ts";
import { toSpan, type WireSpan } from "../span.ts";
import { meaningOf, SpanAttributes } from "../span-attributes.ts";
import { RecentTexts } from "./recent.ts";
import { ABSENT, BYTES, FIXED64, VARINT, type Wire } from "./wire.ts";

const KEYS = new RecentTexts(meaningOf);

/** The hot path of ingest: one instance holds each span of a request in turn. */
export class SpanReader implements WireSpan {
  traceId = "";
  spanId = "";
  parentId = "";
  name = "";
  kind = 0;
  startNanos = 0;
  endNanos = 0;
  statusCode = 0;
  statusMessage = "";
  readonly facts: SpanAttributes<number>;
  readonly #wire: Wire;
  #place = ABSENT;

  constructor(wire: Wire) {
    this.#wire = wire;
    this.facts = new SpanAttributes((place = ABSENT) => wire.value(place));
  }

  read(resource: Resource, place: number): SpanRecord {
    this.#start(place);
    const wire = this.#wire;
    const end = wire.open(place);
    for (let tag = wire.tag(end); tag; tag = wire.tag(end)) {
      if (tag === ((9 << 3) | BYTES)) this.facts.add(wire.pair(KEYS), wire.valuePlace);
      else if (tag === ((1 << 3) | BYTES)) this.traceId = wire.encoded("hex");
      else if (tag === ((2 << 3) | BYTES)) this.spanId = wire.encoded("hex");
      else if (tag === ((4 << 3) | BYTES)) this.parentId = wire.encoded("hex");
      else if (tag === ((5 << 3) | BYTES)) this.name = wire.text();
      else if (tag === ((6 << 3) | VARINT)) this.kind = wire.reader.int32();
      else if (tag === ((7 << 3) | FIXED64)) this.startNanos = wire.fixed64();
      else if (tag === ((8 << 3) | FIXED64)) this.endNanos = wire.fixed64();
      else if (tag === ((15 << 3) | BYTES)) this.#readStatus();
      else wire.skip(tag);
    }
    return toSpan(resource, this);
  }

  exception(): JsonObject {
    const wire = this.#wire;
    let last = ABSENT;
    wire.each(wire.open(this.#place), 11, (event) => {
      if (wire.textAt(wire.find(event, 2)) === "exception") last = event;
    });
    return wire.attributes(last, 3);
  }

  #start(place: number): void {
    this.#place = place;
    this.traceId = this.spanId = this.parentId = this.name = this.statusMessage = "";
    this.kind = this.startNanos = this.endNanos = this.statusCode = 0;
    this.facts.startSpan();
  }

  #readStatus(): void {
    const wire = this.#wire;
    const end = wire.open(wire.reader.pos);
    for (let tag = wire.tag(end); tag; tag = wire.tag(end)) {
      if (tag === ((2 << 3) | BYTES)) this.statusMessage = wire.text();
      else if (tag === ((3 << 3) | VARINT)) this.statusCode = wire.reader.int32();
      else wire.skip(tag);
    }
  }
}
