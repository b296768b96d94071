# Prometheus alert rules. Scrape each ledger as a job of its own, with a name that begins with memory-ledger.
groups:
  - name: memory-ledger
    rules:
      - alert: MemoryLedgerServerDown
        expr: up{job=~"memory-ledger.*"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer, or refuses the scraper's token."
      - alert: MemoryLedgerDatabaseDown
        expr: memory_ledger_database_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot read its database."
      - alert: MemoryLedgerCallsFailing
        expr: >
          sum by (job) (rate(memory_ledger_requests_total{status=~"5.."}[5m]))
          / sum by (job) (rate(memory_ledger_requests_total[5m])) > 0.02
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Over 2% of calls fail on the server's side.
      - alert: MemoryLedgerWriteLockSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(memory_ledger_lock_wait_seconds_bucket[5m]))) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One write in a hundred waits over a second for the lock.
      - alert: MemoryLedgerErasurePending
        expr: max by (job) (memory_ledger_pending_erasure_oldest_seconds) > 2 * 3600
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Erased bytes have stayed on disk for two hours. Run `memory-ledger status`.
      - alert: MemoryLedgerJournalBehind
        expr: min by (job) (memory_ledger_journal_lag) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: No server has a journal with every erasure, so a restore could bring some back.
      - alert: MemoryLedgerExportStale
        expr: max by (job) (memory_ledger_stale_exports) > 0
        for: 1d
        labels: { severity: warning }
        annotations:
          summary: An export has held erased text for a day. Run `memory-ledger export` there again.
      - alert: MemoryLedgerReviewOverdue
        expr: max by (job) (memory_ledger_review_oldest_seconds) > 3 * 86400
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A case has waited three days for a steward.
      - alert: MemoryLedgerReviewBacklog
        expr: sum by (job) (max by (job, status) (memory_ledger_review_backlog)) > 200
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: Over 200 cases wait for a steward.
      # A consumer's place is the log's position less its lag, so this compares it with the log of 15 minutes ago.
      - alert: MemoryLedgerConsumerBehind
        expr: >
          max by (job, consumer) (memory_ledger_consumer_lag)
          > on (job) group_left ()
          (max by (job) (memory_ledger_position) - max by (job) (memory_ledger_position offset 15m))
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The consumer {{ $labels.consumer }} has yet to handle an event that is 15 minutes old."
