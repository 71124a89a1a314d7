import { z } from "zod";
import { subjectFields } from "../core/schemas.ts";
import type { SubjectRef } from "../core/subject.ts";

export type Labels = Readonly<Record<string, string>>;

/** `job` comes last, because an exporter's job names the exporter and not what it reports on. */
const SUBJECT_LABELS = [
  "service",
  "service_name",
  "app",
  "app_kubernetes_io_name",
  "application",
  "deployment",
  "statefulset",
  "daemonset",
  "container",
  "job",
];
/** These report on other workloads, yet the Prometheus Operator puts their own name in `service`. */
const REPORTERS = /(kube-state-metrics|kubelet|cadvisor)$/;
const ENVIRONMENT_LABELS = ["environment", "env", "deployment_environment_name", "deployment_environment"];

function labelNames(defaults: string[], description: string): z.ZodDefault<z.ZodType<string[], string | string[]>> {
  const name = z.string().trim().min(1);
  return z
    .union([name.transform((one) => [one]), z.array(name)], { error: "expected a label's name, or a list of them" })
    .default(defaults)
    .describe(description);
}

/** How vendors' labels and names become subjects, the same way for alerts and for outside sources. */
export const namingSchema = z.strictObject({
  labels: z
    .strictObject({
      subject: labelNames(SUBJECT_LABELS, "The first of these labels that is present names the subject"),
      environment: labelNames(ENVIRONMENT_LABELS, "The same, for its environment"),
      namespace: labelNames(["service_namespace", "namespace"], "The same, for its namespace"),
    })
    .prefault({}),
  environment: subjectFields.environment.describe("For what has no environment label"),
  aliases: z
    .record(
      z.string(),
      z.union([
        subjectFields.subject.transform((subject): Partial<SubjectRef> => ({ subject })),
        z.strictObject({
          subject: subjectFields.subject,
          environment: z.string().max(255).optional(),
          namespace: z.string().max(255).optional(),
        }),
      ]),
    )
    .default({})
    .describe("A vendor's name for something, and the subject that it is"),
});

export type Naming = z.output<typeof namingSchema>;

export function firstLabel(labels: Labels, names: readonly string[]): string | undefined {
  return names.map((name) => (Object.hasOwn(labels, name) ? labels[name]?.trim() : undefined)).find(Boolean);
}

/** Which of some labels names their subject. */
export function subjectLabelOf(naming: Naming, labels: Labels): string | undefined {
  const present = naming.labels.subject.filter((label) => firstLabel(labels, [label]));
  return present.find((label) => !REPORTERS.test(labels[label] ?? "")) ?? present[0];
}

/** The subject that a vendor calls `name`, or that its labels name. Undefined if there is neither. */
export function subjectNamed(naming: Naming, labels: Labels, name?: string): SubjectRef | undefined {
  const subject = name || labels[subjectLabelOf(naming, labels) ?? ""]?.trim();
  if (!subject) return undefined;
  const alias = Object.hasOwn(naming.aliases, subject) ? naming.aliases[subject] : undefined;
  return {
    subject: alias?.subject ?? subject,
    // No alias overrules the data's own word, or staging's trouble could be offered production's fix.
    environment: firstLabel(labels, naming.labels.environment) ?? alias?.environment ?? naming.environment,
    namespace: alias?.namespace ?? firstLabel(labels, naming.labels.namespace) ?? "",
  };
}

/** Every name that a vendor may have for a subject, for a query's filter. */
export function vendorNames({ aliases }: Naming, { subject }: SubjectRef): string[] {
  return [subject, ...Object.keys(aliases).filter((name) => aliases[name]?.subject === subject)];
}
