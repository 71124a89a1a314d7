import type { Command } from "commander";

const INCIDENT = "inc-3f9a01c2d4e5";
const APPROVAL = "apr-7b20e6a1c9d3";

/** By command: what may follow its name. */
export const EXAMPLES: Readonly<Record<string, readonly string[]>> = {
  status: ["", "--json"],
  subjects: ["", "payments"],
  integrations: [""],
  incidents: ["--open", INCIDENT, `${INCIDENT} --all`],
  watch: ["", INCIDENT, "--json --after 0"],
  evidence: [INCIDENT, "ev-51c07d9e2ab4", "ev-51c07d9e2ab4 --rerun"],
  read: [`logs '{"subject": "payments", "from": "2027-01-02T14:00Z", "to": "2027-01-02T14:10Z"}'`],
  trace: [INCIDENT],
  approvals: ["", "--all"],
  approve: [APPROVAL, `${INCIDENT} "rolling back" --yes`],
  reject: [`${APPROVAL} "not during the sale"`],
  redirect: [`${INCIDENT} "not orders, look at payments"`],
  acknowledge: [INCIDENT],
  assign: [`${INCIDENT} database-team`],
  snooze: [`${INCIDENT} 2h`, `${INCIDENT} off`],
  close: [`${INCIDENT} "fixed by hand"`],
  expected: [`${INCIDENT} "the sale doubles traffic"`],
  investigate: ['"checkout slow since 14:05"'],
  accept: [INCIDENT],
  ask: [`${INCIDENT} "was orders affected?"`],
  postmortem: [INCIDENT, `${INCIDENT} -o outage.html`],
  agents: ["", "refunds --over 7d"],
  pause: ['refunds "too many refunds"'],
  resume: ["refunds"],
  shadow: ["", "on", "off refunds"],
  ledger: ["--agent refunds --decision deny", "acct-1042 --from 2h", "--from 7d --csv"],
  run: ["4bf92f3577b34da6a3ce929d0e0e4736"],
  gateway: ["--agent support -- node tools-server.js"],
  mcp: [""],
  change: [
    "payments 2.4.1 --previous 2.4.0 --environment production",
    'payments --kind config --description "pool of 20"',
  ],
  drills: [""],
  drill: ["bad-release"],
  autonomy: [""],
  freeze: ["", 'on "database failover"', "off"],
  "maintenance list": [""],
  "maintenance start": ['2h payments --reason "index rebuild"', "30m --environment staging"],
  "maintenance end": ["mnt-0c4d8e21f7a6"],
  "audit list": ["", "--actor admin --limit 100"],
  "audit head": [""],
  "audit verify": ["", "--head heads.txt", "audit.jsonl"],
  "audit export": ["audit.jsonl"],
  backup: ["", "nightdesk.tar.gz"],
  restore: ["nightdesk.tar.gz --data-dir /var/lib/nightdesk"],
  disarm: ["", "--data-dir /var/lib/nightdesk --keep-tokens"],
  erase: ["--value customer@example.com", "--value customer@example.com --yes", `--incident ${INCIDENT} --yes`],
  insights: ["--over 7d"],
  recommendations: [""],
  diagnose: ["traces.jsonl.gz logs.jsonl", "outage.jsonl --at 2027-01-02T14:05Z --html report.html"],
  replay: ["last-week.jsonl.gz", "--from 24h --config stricter.yaml"],
  "policy test": ["cases.yaml", "refunds.yaml pricing.yaml --config production.yaml"],
  serve: ["", "--port 8080 --data-dir /var/lib/nightdesk"],
  migrate: ["--data-dir /var/lib/nightdesk"],
  init: [""],
  doctor: ["--config production.yaml"],
  login: ["https://nightdesk.example.com", '"http://127.0.0.1:4318/#code=…"'],
  logout: [""],
  whoami: [""],
  link: ["", "night-shift --role viewer"],
  "sessions list": [""],
  "sessions revoke": ["night-shift"],
  "tokens create": [
    "refunds-bot --agent refunds --environment production",
    "deploys --role ingest",
    "on-call-phone --role approver --person on-call",
  ],
  "tokens list": [""],
  "tokens revoke": ["deploys"],
};

export function pathOf(command: Command): string {
  return command.parent ? `${pathOf(command.parent)} ${command.name()}`.trim() : "";
}

/** Those of a command and of its subcommands. */
export function examplesOf(command: Command): string {
  const paths = command.parent ? [command, ...command.commands].map(pathOf) : [];
  const lines = paths.flatMap((path) => EXAMPLES[path]?.map((rest) => `  nightdesk ${path} ${rest}`.trimEnd()) ?? []);
  return lines.length > 0 ? `\nExamples:\n${lines.join("\n")}` : "";
}
