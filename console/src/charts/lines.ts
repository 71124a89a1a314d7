export * from "../../../src/reports/display/lines.ts";
