# Prometheus alert rules for `agent-memory metrics`, scraped under the job name agent-memory.
groups:
  - name: agent-memory
    rules:
      - alert: AgentMemoryMetricsDown
        expr: up{job="agent-memory"} == 0
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "The metrics do not answer. See: systemctl status agent-memory-metrics" }

      - alert: AgentMemoryDatabaseDown
        expr: agent_memory_database_up == 0
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "The database does not answer. Run: agent-memory doctor" }

      - alert: AgentMemoryModelDown
        expr: agent_memory_model_up == 0
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "Searches use only keywords. Run: agent-memory doctor" }

      # The other codes are the caller's own mistakes.
      - alert: AgentMemoryErrors
        expr: >
          sum by (instance, tenant) (rate(agent_memory_errors_total{code=~"INTERNAL|CANCELLED|other"}[10m]))
          / sum by (instance, tenant) (rate(agent_memory_calls_total[10m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "Over 5% of the calls of {{ $labels.tenant }} fail. See: agent-memory audit" }

      - alert: AgentMemorySlowRecall
        expr: >
          histogram_quantile(0.95, sum by (instance, tenant, le)
          (rate(agent_memory_call_duration_seconds_bucket{tool=~"query_memories|recall_for_.+"}[10m]))) > 1
        for: 15m
        labels: { severity: warning }
        annotations: { summary: "Recall in {{ $labels.tenant }} is slow enough for hooks to give up." }

      - alert: AgentMemoryQueueStuck
        expr: agent_memory_queue_age_seconds > 1800
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "A {{ $labels.kind }} job of {{ $labels.tenant }} has waited half an hour." }

      - alert: AgentMemoryVectorsStuck
        expr: min_over_time(agent_memory_pending_vectors[30m]) > 0 and resets(agent_memory_pending_vectors[30m]) == 0
        for: 30m
        labels: { severity: warning }
        annotations: { summary: "No vectors are being made for {{ $labels.tenant }}. Run: agent-memory doctor" }

      - alert: AgentMemoryBackupOld
        expr: agent_memory_backup_age_seconds > 50 * 3600
        labels: { severity: critical }
        annotations: { summary: "Two nightly backups were missed. See: systemctl status agent-memory-backup" }

      - alert: AgentMemoryNoBackup
        expr: agent_memory_database_up unless agent_memory_backup_age_seconds
        for: 50h
        labels: { severity: critical }
        annotations: { summary: "There has never been a backup. Run: agent-memory backup" }

      - alert: AgentMemoryBackupUnverified
        expr: agent_memory_backup_verified == 0 or agent_memory_backup_verification_age_seconds > 15 * 86400
        labels: { severity: critical }
        annotations: { summary: "No recent backup is known to restore. Run: agent-memory backup --verify" }

      - alert: AgentMemoryBackupNeverVerified
        expr: agent_memory_backup_age_seconds unless agent_memory_backup_verified
        for: 8d
        labels: { severity: warning }
        annotations: { summary: "No backup has ever been tried. Run: agent-memory backup --verify" }

      - alert: AgentMemorySyncOld
        expr: agent_memory_sync_age_seconds > 6 * 3600
        labels: { severity: warning }
        annotations: { summary: "A source of {{ $labels.tenant }} is out of date. Run: agent-memory docs sync" }
