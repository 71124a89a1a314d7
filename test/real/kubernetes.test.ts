import { beforeAll } from "vitest";
import { type Kubernetes, startKubernetes } from "../support/kubernetes.ts";
import { actionTests } from "./kubernetes/actions.ts";
import { alertTests } from "./kubernetes/alert-to-rollback.ts";
import { chartTests } from "./kubernetes/chart.ts";
import { readTests } from "./kubernetes/reads.ts";

// One API server serves every test that needs one, each in a namespace of its own.
let cluster: Kubernetes;
beforeAll(async () => {
  cluster = await startKubernetes();
  return cluster.stop;
});

actionTests(() => cluster);
readTests(() => cluster);
alertTests(() => cluster);
chartTests(() => cluster);
