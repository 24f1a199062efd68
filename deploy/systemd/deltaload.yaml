listen: localhost:9464

defaults:
  commit-interval: 10s
  source-column: source_file

pipelines:
  - source: /srv/landing/orders
    table: /srv/lake/orders
  - name: clicks
    source: /srv/landing/web/**/*.jsonl
    table: ${CLICKS_TABLE:-/srv/lake/clicks}
    on-error: skip-row
