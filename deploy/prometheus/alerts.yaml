groups:
  - name: deltaload
    rules:
      - alert: DeltaloadDown
        expr: up{job="deltaload"} == 0 or absent(up{job="deltaload"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: deltaload does not answer
          description: Nothing is lost while it is down. It loads the backlog when it is back.

      - alert: DeltaloadPipelineFailing
        expr: deltaload_pipeline_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pipeline }} cannot load"
          description: The log and the status page give the error.

      - alert: DeltaloadFallingBehind
        expr: deltaload_backlog_oldest_age_seconds > 900
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The oldest file that {{ $labels.pipeline }} has yet to load is {{ $value | humanizeDuration }} old"
          description: Look for waiting files on the status page. If there are none, add processors or shards.

      - alert: DeltaloadFilesNotLoaded
        expr: deltaload_attention_files{state=~"rejected|failed"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} has {{ $value }} {{ $labels.state }} files"
          description: The status page gives the reason and the remedy for each.

      - alert: DeltaloadRowsLeftOut
        expr: increase(deltaload_rows_total{outcome="rejected"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} left out rows in the last hour"
          description: "`deltaload rejects TABLE` lists them."

      - alert: DeltaloadFilesRolledBack
        expr: deltaload_rolled_back_files > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "A restore took {{ $value }} files out of the table of {{ $labels.pipeline }}"
          description: Bring them back with `deltaload replay`, or dismiss them with `deltaload unload`.

      - alert: DeltaloadCommitsContended
        expr: rate(deltaload_commit_conflicts_total[15m]) > 5 * rate(deltaload_commit_duration_seconds_count[15m])
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} loses most races to commit"
          description: Raise --commit-interval, or run fewer shards.
