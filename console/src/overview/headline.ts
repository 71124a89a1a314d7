export * from "../../../src/reports/display/headline.ts";
