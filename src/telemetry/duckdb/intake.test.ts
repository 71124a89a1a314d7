import { afterAll } from "vitest";
import { intakeContract } from "../../../test/support/store-contract/intake.ts";
import { openTelemetryStore } from "./open.ts";

const store = await openTelemetryStore();
afterAll(() => store.close());

intakeContract(store);
