export const SCHEMA_FILE = "nightdesk.schema.json";

/** Lines that begin with two marks are prose. Those with one are examples, which a test uncomments and loads. */
export const TEMPLATE = `# yaml-language-server: $schema=./${SCHEMA_FILE}
## Every section is optional. To use one, remove the "# " before its lines, and then run \`nightdesk doctor\`.
## Keep secrets out of this file: \${NAME} reads an environment variable, and \${file:PATH} reads a file.
## The model and the server's tokens are set in the environment: see \`nightdesk serve --help\`.

detection:
  ## Telemetry is judged in buckets of this width.
  bucket: 30s
#   objectives:
#     - { subject: orders, environment: prod, target: 99.9% }
#   maintenance:
#     - { subject: orders, repeat: { days: [sun], at: "02:00", for: 1h, zone: Europe/Berlin } }

## How the labels of alerts and of outside sources name a service. By default \`service\` does, or else \`app\` or \`job\`.
# subjects:
#   environment: prod
#   labels: { subject: [service, app, job] }
#   aliases: { orders-api: orders }

## Sources. OTLP and Alertmanager's webhook need no section.
# prometheus:
#   url: http://localhost:9090
#   scrapeInterval: 15s
#   headers: { Authorization: "Bearer \${PROMETHEUS_TOKEN}" }
#   metrics:
#     - { name: shop_requests_total, kind: counter, by: [code] }

# dynatrace:
#   url: https://abc12345.apps.dynatrace.com
#   token: \${DT_PLATFORM_TOKEN}

# cloudLogging:
#   project: shop-prod

## Rollouts and warnings as evidence, and where Kubernetes actions run. In a pod, leave out \`context\`.
# kubernetes:
#   - { environment: prod, namespaces: [shop], context: prod-eu }

## Lets Grafana's webhook in by its signature, with no token.
# grafana:
#   secret: \${GRAFANA_WEBHOOK_SECRET}

## A health probe is asked before an incident closes. Actions can read a state probe.
# probes:
#   - name: orders_health
#     kind: health
#     target: { subject: orders, environment: prod }
#     url: https://orders.internal/health

## Nightdesk proposes only what is declared here, and runs it once a person, or a rule under \`autonomy\`, approves.
# actions:
#   - name: roll-back-cart
#     target: { subject: cart, environment: prod }
#     kubernetes: { do: rollback }
#   - name: scale-search
#     target: { subject: search, environment: prod }
#     cloudRun: { do: scale, max: 20, project: shop-prod, region: europe-west1 }
#   - name: roll-back-orders
#     title: Roll orders back to {version}
#     target: { subject: orders, environment: prod }
#     suits: [bad-release]
#     arguments:
#       version: { type: string, value: change.previousVersion }
#     http:
#       url: https://deploy.internal/orders/release
#       headers: { Authorization: "Bearer \${DEPLOY_TOKEN}" }
#       body: { version: "{version}" }

## What an AI agent's tools are worth, and the limits that the guard holds them to.
# agents:
#   - name: support-agent
#     environment: prod
#     tools:
#       issue_refund:
#         value: args.amount
#         currency: USD
#         limits: { value: 500 USD }

## Where people reach the console, and how they sign in. Only the listed groups are admitted.
# publicUrl: https://nightdesk.example.com
# sso:
#   issuer: https://id.example.com
#   clientId: nightdesk
#   clientSecret: \${NIGHTDESK_SSO_SECRET}
#   roles: { viewer: [engineering], approver: [on-call], administrator: [sre-leads] }

## Without a rule, any one approver decides.
# approvals:
#   - { environment: prod, kinds: [fix, undo], ownerOnly: true, people: 2 }

## Who is told. Only the Slack members under \`users\` can decide from Slack.
# notifications:
#   slack:
#     botToken: \${SLACK_BOT_TOKEN}
#     appToken: \${SLACK_APP_TOKEN}
#     users: { U0123ABCD: on-call@example.com }
#   default: { slack: C0123ABCD }
#   teams:
#     - { name: payments, owns: [orders, "payments-*"], slack: C0456EFGH }

## A dead man's switch, which pages when Nightdesk stops calling it.
# health:
#   heartbeat: { url: "https://monitor.example.com/ping/nightdesk", every: 1m }

# incidents:
#   approvalExpiry: 1h
#   verifyWithin: 10m
#   coolDown: 5m
#   maxSimultaneous: 3
`;
