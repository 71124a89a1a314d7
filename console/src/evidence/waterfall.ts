export * from "../../../src/reports/display/waterfall.ts";
