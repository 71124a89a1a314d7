import { logs, metrics, traces } from "../../../test/support/otlp.ts";
import { EVERYTHING, sourceContract } from "../../../test/support/source-contract.ts";
import { openTelemetryStore } from "./open.ts";

sourceContract("The embedded store", {
  has: EVERYTHING,
  async load(telemetry) {
    const store = await openTelemetryStore();
    for (const payload of [traces(...telemetry.spans), logs(...telemetry.logs), metrics(...telemetry.points)]) {
      await store.ingest(payload);
    }
    return store;
  },
});
