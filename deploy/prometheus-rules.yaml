# Alerts on Nightdesk itself, for a scrape job called "nightdesk". Route them to a person, and not back into Nightdesk.
groups:
  - name: nightdesk
    rules:
      - alert: NightdeskDown
        expr: absent(nightdesk_ready{job="nightdesk"} == 1)
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: No replica of Nightdesk is ready, so nothing is being watched.
      - alert: NightdeskStoreFailing
        expr: nightdesk_store_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The {{ $labels.store }} store fails on {{ $labels.instance }}. GET /health has the cause."
      - alert: NightdeskAlarm
        expr: max by (job, kind) (nightdesk_alarms) > 0
        labels: { severity: critical }
        annotations:
          summary: "Nightdesk has an alarm on a {{ $labels.kind }}. `nightdesk status` has the cause."
      - alert: NightdeskCannotNotify
        expr: max by (job) (nightdesk_notifications_late) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: Pages or messages are not getting out. `nightdesk integrations` has the cause.
      - alert: NightdeskRefusingTelemetry
        expr: |
          sum by (job) (rate(nightdesk_http_request_duration_seconds_count{area="otlp", status!="2xx"}[5m]))
            > 0.05 * sum by (job) (rate(nightdesk_http_request_duration_seconds_count{area="otlp"}[5m]))
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over 5% of OTLP requests are refused.
      - alert: NightdeskGuardSlow
        expr: |
          histogram_quantile(0.99, sum by (job, le) (rate(nightdesk_http_request_duration_seconds_bucket{area="guard"}[5m]))) > 0.25
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One in a hundred tool calls waits over 250 ms for the guard.
      - alert: NightdeskLeftFrozen
        expr: max by (job) (nightdesk_frozen) == 1
        for: 1d
        labels: { severity: warning }
        annotations:
          summary: Actions have been frozen for a day.
