# Prometheus rules for `rtscope serve`. The thresholds are starting points.
groups:
  - name: rtscope
    rules:
      - record: rtscope:gc_share:ratio_rate5m
        expr: rate(rtscope_gc_elapsed_seconds_total[5m]) / rate(rtscope_watched_seconds_total[5m])
      - record: rtscope:gc_pause_seconds:p99_5m
        expr: histogram_quantile(0.99, rate(rtscope_gc_pause_seconds_bucket[5m]))

      - alert: GCShareHigh
        expr: rtscope:gc_share:ratio_rate5m > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.command }} on {{ $labels.instance }} spends {{ $value | humanizePercentage }} of its time in GC'
          description: Give it a larger heap, or find what it keeps alive.
      - alert: GCPausesLong
        expr: rtscope:gc_pause_seconds:p99_5m > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.command }} on {{ $labels.instance }} has a p99 pause of {{ $value | humanizeDuration }}'
          description: Run `rtscope attach` on one of its processes to see where the longest go.
      - alert: GCPausesThrottled # needs --with causes
        expr: >
          rate(rtscope_gc_pause_throttled_seconds_total[5m]) / rate(rtscope_gc_pause_seconds_sum[5m]) > 0.25
          and rtscope:gc_share:ratio_rate5m > 0.02
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'A CPU quota causes {{ $value | humanizePercentage }} of the pause time of {{ $labels.command }} on {{ $labels.instance }}'
          description: Raise its CPU limit, or give it fewer GC threads.

      - alert: RtscopeLosesEvents
        expr: increase(rtscope_lost_events_total[10m]) > 0
        labels: {severity: info}
        annotations:
          summary: 'rtscope on {{ $labels.instance }} has lost events'
          description: /snapshot.json says of which processes.
      - alert: RtscopeCannotAttach
        expr: increase(rtscope_failed_attaches_total[10m]) > 0
        labels: {severity: info}
        annotations:
          summary: 'rtscope on {{ $labels.instance }} could not measure a process'
          description: Its log names the process and the cause.
      - alert: RtscopeAtProcessLimit
        expr: rtscope_excess_processes > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value }} processes on {{ $labels.instance }} are not measured'
          description: Raise --max-processes, or narrow the filters.
