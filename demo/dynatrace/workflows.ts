import { randomUUID } from "node:crypto";
import type { FastifyInstance } from "fastify";
import { z } from "zod";
import { Rejection } from "./rejection.ts";

const task = z.object({
  name: z.string(),
  action: z.string().regex(/^[\w.]+:[\w-]+$/),
  input: z.record(z.string(), z.json()),
});
const workflowSchema = z.strictObject({
  id: z.uuid().optional(),
  title: z.string().min(1).max(200),
  description: z.string().optional(),
  isPrivate: z.boolean().optional(),
  type: z.enum(["SIMPLE", "STANDARD"]).default("STANDARD"),
  tasks: z.record(z.string(), task),
});
const runSchema = z.strictObject({
  input: z.record(z.string(), z.json()).default({}),
  uniqueQualifier: z.string().optional(),
});
const byId = z.object({ id: z.string() });

export interface Execution extends z.output<typeof runSchema> {
  readonly id: string;
  readonly workflow: string;
  /** Each task's input, with its templates filled. The stand-in sends nothing. */
  readonly tasks: unknown;
}

export interface Automation {
  readonly workflows: Map<string, z.output<typeof workflowSchema>>;
  readonly executions: Execution[];
}

export function workflowRoutes(app: FastifyInstance): Automation {
  const automation: Automation = { workflows: new Map(), executions: [] };
  const { workflows, executions } = automation;
  const path = "/platform/automation/v1/workflows";
  const needs = (verb: string) => ({ config: { scope: `automation:workflows:${verb}` } });

  app.post(path, needs("write"), (request, reply) => {
    const workflow = workflowSchema.parse(request.body);
    const { id = randomUUID(), type, tasks } = workflow;
    if (workflows.has(id)) throw new Rejection(400, "A workflow with this id already exists.");
    if (type === "SIMPLE" && Object.keys(tasks).length > 1) throw new Rejection(400, "A simple workflow has one task.");
    workflows.set(id, workflow);
    return reply.code(201).send({ ...workflow, id });
  });

  app.post(`${path}/:id/run`, needs("run"), (request, reply) => {
    const { id } = byId.parse(request.params);
    const workflow = workflows.get(id);
    if (!workflow) throw new Rejection(404, "Not found.");
    const run = runSchema.parse(request.body);
    if (run.uniqueQualifier && executions.some(({ uniqueQualifier }) => uniqueQualifier === run.uniqueQualifier)) {
      return reply.code(202).send({});
    }
    const tasks = JSON.parse(JSON.stringify(workflow.tasks), (_, value) =>
      typeof value === "string"
        ? value.replace(/\{\{ input\(\)\["(\w+)"\] \}\}/g, (_, name) => String(run.input[name]))
        : value,
    );
    const execution = { ...run, id: randomUUID(), workflow: id, tasks };
    executions.push(execution);
    return reply.code(201).send({ id: execution.id, workflow: id, state: "RUNNING" });
  });
  return automation;
}
