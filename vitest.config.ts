import { defineConfig } from "vitest/config";

/** These set up OpenTelemetry for the whole process. Other files share one, which spares loading the server for each. */
const APART = ["src/sdk/frameworks.test.ts", "demo/shop.test.ts", "src/server/otlp-exporters.test.ts"];
const unit = { testTimeout: 120_000, hookTimeout: 120_000, unstubEnvs: true };

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: "unit",
          include: ["{src,bench,demo,console,test}/**/*.test.ts"],
          exclude: ["test/real/**", ...APART],
          isolate: false,
          ...unit,
        },
      },
      { test: { name: "unit-apart", include: APART, ...unit } },
      { test: { name: "real", include: ["test/real/**/*.test.ts"], testTimeout: 300_000, hookTimeout: 300_000 } },
    ],
    maxWorkers: 2,
  },
});
