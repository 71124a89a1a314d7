import { startTenant } from "../../../test/support/dynatrace.ts";
import { logs, metrics, type TestPoint, traces } from "../../../test/support/otlp.ts";
import { EVERYTHING, sourceContract } from "../../../test/support/source-contract.ts";
import { countersInMemory } from "../../state/cursors.ts";
import { overriding } from "../source.ts";
import { DqlPort } from "./port.ts";
import { dynatraceSchema } from "./settings.ts";
import { DynatraceSource } from "./source.ts";

/** What a Collector's cumulativetodelta processor does, since Dynatrace takes nothing else. */
function asDelta(point: TestPoint, index: number, all: readonly TestPoint[]): TestPoint {
  if (point.type !== "cumulative") return point;
  const before = all
    .slice(0, index)
    .findLast(({ name, instance }) => name === point.name && instance === point.instance);
  return { ...point, type: "delta", start: before?.time ?? point.start, value: point.value - (before?.value ?? 0) };
}

for (const via of ["api", "remote-mcp"]) {
  sourceContract(`Dynatrace by ${via}`, {
    has: EVERYTHING,
    async load(telemetry) {
      const tenant = await startTenant();
      await tenant.send(traces(...telemetry.spans));
      await tenant.send(logs(...telemetry.logs));
      await tenant.send(metrics(...telemetry.points.map(asDelta)));
      const settings = dynatraceSchema.parse(tenant.settings({ via }));
      const port = new DqlPort(settings, countersInMemory(), Date.now);
      const close = () => port.close().then(tenant.close);
      return overriding(new DynatraceSource(port, settings, 30_000, Date.now), { close });
    },
  });
}
