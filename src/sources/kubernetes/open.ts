import type { Operation } from "../../actions/target.ts";
import type { Config } from "../../config/schema.ts";
import type { Integration, IntegrationContext } from "../../connections/integrations.ts";
import { refOf, type SubjectRef, sameSubject } from "../../core/subject.ts";
import { subjectNamed } from "../naming.ts";
import type { Change, ChangeQuery, Reading } from "../source.ts";
import { checkAccess, type Use } from "./access.ts";
import { readChanges } from "./changes.ts";
import { Cluster } from "./cluster.ts";
import { DeploymentHandle } from "./deployment.ts";
import { restart } from "./restart.ts";
import { rollback } from "./rollback.ts";
import { scale } from "./scale.ts";
import { type KubernetesAction, placeOf } from "./settings.ts";

type Declared = Use & { readonly target: SubjectRef; readonly operation: Operation };

export function openKubernetes({ config, clock }: IntegrationContext): Integration {
  const all = config.kubernetes.map((settings) => {
    const cluster = new Cluster(settings, clock);
    const name = settings.environment ? `Kubernetes (${settings.environment})` : "Kubernetes";
    return { name, cluster, uses: declaredOn(cluster, config) };
  });
  return {
    connections: all.map(({ name, cluster, uses }) => ({
      name,
      role: uses.length > 0 ? "target" : "source",
      check: () => checkAccess(cluster, uses),
      state: () => cluster.api.state(),
    })),
    sources: all.map(({ name, cluster, uses }) => ({
      name,
      reads: { changes: (query) => changesIn(cluster, query, uses, config) },
      families: [],
      lagMs: 0,
    })),
    operations: Object.fromEntries(all.flatMap(({ uses }) => uses).map(({ action, operation }) => [action, operation])),
  };
}

function declaredOn(cluster: Cluster, config: Config): Declared[] {
  return config.actions.flatMap(({ name: action, target, kubernetes }) => {
    const place = kubernetes && placeOf(kubernetes, target, config.kubernetes);
    if (!kubernetes || place?.cluster !== cluster.settings) return [];
    const handle = new DeploymentHandle(cluster, place.namespace, place.name);
    return [{ action, target, does: kubernetes.do, handle, operation: operationOf(kubernetes, handle) }];
  });
}

function operationOf(declared: KubernetesAction, handle: DeploymentHandle): Operation {
  return declared.do === "scale" ? scale(handle, declared) : { restart, rollback }[declared.do](handle);
}

async function changesIn(
  cluster: Cluster,
  query: ChangeQuery,
  uses: readonly Declared[],
  config: Config,
): Promise<Reading<Change>> {
  const { environment, namespaces } = cluster.settings;
  const asked = query.subjects?.filter((subject) => subject.environment === environment);

  /** An action says whose a Deployment is. Otherwise its name does, and telemetry often names no namespace. */
  function subjectOf(namespace: string, name: string): SubjectRef | undefined {
    const declared = uses.find(({ handle }) => handle.namespace === namespace && handle.name === name)?.target;
    const named = declared ?? {
      ...refOf(subjectNamed(config.subjects, { namespace }, name) as SubjectRef),
      environment,
    };
    if (!asked) return named;
    const same = (wanted: SubjectRef): SubjectRef | undefined => asked.find((one) => sameSubject(one, wanted));
    return same(named) ?? (declared ? undefined : same({ ...named, namespace: "" }));
  }

  const read = async (namespace: string): Promise<Change[]> =>
    (await readChanges(cluster, namespace, query)).flatMap(({ deployment, ...change }) => {
      const subject = subjectOf(namespace, deployment);
      return subject ? [{ ...refOf(subject), ...change }] : [];
    });
  const items = asked?.length === 0 ? [] : (await Promise.all(namespaces.map(read))).flat();
  return { items: items.sort((a, b) => a.time - b.time), resolutionMs: 0, completeThrough: query.to, truncated: false };
}
