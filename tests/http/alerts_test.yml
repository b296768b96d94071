# For `promtool test rules`. Each alert fires for the job that is unwell, and not for the one that is busy but well.
rule_files: [../../docs/alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="memory-ledger-well"}', values: 1+0x70 }
      - { series: 'up{job="memory-ledger-unwell"}', values: 0+0x70 }
      - { series: 'memory_ledger_database_up{job="memory-ledger-well"}', values: 1+0x70 }
      - { series: 'memory_ledger_database_up{job="memory-ledger-unwell"}', values: 0+0x70 }
      - { series: 'memory_ledger_requests_total{job="memory-ledger-well",status="200"}', values: 0+1000x70 }
      - { series: 'memory_ledger_requests_total{job="memory-ledger-well",status="422"}', values: 0+1000x70 }
      - { series: 'memory_ledger_requests_total{job="memory-ledger-well",status="503"}', values: 0+1x70 }
      - { series: 'memory_ledger_requests_total{job="memory-ledger-unwell",status="200"}', values: 0+1000x70 }
      - { series: 'memory_ledger_requests_total{job="memory-ledger-unwell",status="503"}', values: 0+50x70 }
      - { series: 'memory_ledger_lock_wait_seconds_bucket{job="memory-ledger-well",le="1.0"}', values: 0+100x70 }
      - { series: 'memory_ledger_lock_wait_seconds_bucket{job="memory-ledger-well",le="+Inf"}', values: 0+100x70 }
      - { series: 'memory_ledger_lock_wait_seconds_bucket{job="memory-ledger-unwell",le="1.0"}', values: 0+90x70 }
      - { series: 'memory_ledger_lock_wait_seconds_bucket{job="memory-ledger-unwell",le="5.0"}', values: 0+100x70 }
      - { series: 'memory_ledger_lock_wait_seconds_bucket{job="memory-ledger-unwell",le="+Inf"}', values: 0+100x70 }
      - { series: 'memory_ledger_pending_erasure_oldest_seconds{job="memory-ledger-well"}', values: 1800+0x70 }
      - { series: 'memory_ledger_pending_erasure_oldest_seconds{job="memory-ledger-unwell"}', values: 7000+60x70 }
      - { series: 'memory_ledger_review_oldest_seconds{job="memory-ledger-well"}', values: 86400+60x70 }
      - { series: 'memory_ledger_review_oldest_seconds{job="memory-ledger-unwell"}', values: 259200+60x70 }
      - { series: 'memory_ledger_review_backlog{job="memory-ledger-well",instance="a",status="draft"}', values: 150+0x70 }
      - { series: 'memory_ledger_review_backlog{job="memory-ledger-well",instance="b",status="draft"}', values: 150+0x70 }
      - { series: 'memory_ledger_review_backlog{job="memory-ledger-unwell",status="draft"}', values: 150+0x70 }
      - { series: 'memory_ledger_review_backlog{job="memory-ledger-unwell",status="candidate"}', values: 150+0x70 }
      - { series: 'memory_ledger_position{job="memory-ledger-well"}', values: 0+1000x70 }
      - { series: 'memory_ledger_consumer_lag{job="memory-ledger-well",consumer="hook"}', values: 500+0x70 }
      - { series: 'memory_ledger_position{job="memory-ledger-unwell"}', values: 10+0x70 }
      - { series: 'memory_ledger_consumer_lag{job="memory-ledger-unwell",consumer="hook"}', values: 1+0x70 }
      - { series: 'memory_ledger_journal_lag{job="memory-ledger-well",instance="a"}', values: 0+0x70 }
      - { series: 'memory_ledger_journal_lag{job="memory-ledger-well",instance="b"}', values: 9+0x70 }
      - { series: 'memory_ledger_journal_lag{job="memory-ledger-unwell"}', values: 1+0x70 }
      - { series: 'memory_ledger_stale_exports{job="memory-ledger-well"}', values: 1+0x1000 0+0x500 }
      - { series: 'memory_ledger_stale_exports{job="memory-ledger-unwell"}', values: 1+0x1500 }
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertstate="firing"})
        eval_time: 65m
        exp_samples:
          - { labels: '{job="memory-ledger-unwell"}', value: 9 }
      - expr: count by (job) (ALERTS{alertstate="firing",alertname="MemoryLedgerExportStale"})
        eval_time: 1450m
        exp_samples:
          - { labels: '{job="memory-ledger-unwell"}', value: 1 }
