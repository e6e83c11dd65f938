# Scorewatch pages for what it finds through its own channels. These rules cover what it cannot say itself.
groups:
  - name: scorewatch
    rules:
      - alert: ScorewatchDown
        expr: absent(up{job="scorewatch"} == 1)
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: No Scorewatch replica answers, so no model is watched.
          description: Run `scorewatch runbook monitor-failing`.
      - alert: ScorewatchNotPolling
        expr: time() - max by (model) (scorewatch_last_good_cycle_timestamp_seconds) > 3600
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.model }} has had no good cycle for an hour."
          description: Run `scorewatch validate`.
      - alert: ScorewatchMessagesStuck
        expr: max by (channel) (scorewatch_outbox_messages) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "Messages for {{ $labels.channel }} are not being delivered."
          description: Run `scorewatch alerts channels`.
