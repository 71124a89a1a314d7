import { afterAll } from "vitest";
import { rollupsContract } from "../../../test/support/store-contract/rollups.ts";
import { openTelemetryStore } from "./open.ts";

const store = await openTelemetryStore();
afterAll(() => store.close());

rollupsContract(store);
