groups:
  - name: theramark
    rules:
      - alert: TheramarkPredictionDown
        expr: absent(up{job="theramark", service="prediction"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: No Prediction replica answers.}
      - alert: TheramarkReplicaDown
        expr: up{job="theramark"} == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} does not answer, or refuses the metrics token."}
      - alert: TheramarkCallsFailing
        expr: |
          sum by (service) (rate(theramark_requests_total{code=~"INTERNAL|UNAVAILABLE|DATA_LOSS"}[5m]))
            / sum by (service) (rate(theramark_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Over 1% of calls to {{ $labels.service }} fail through no fault of the caller."}
      - alert: TheramarkOverloaded
        expr: sum by (service) (rate(theramark_requests_total{code="RESOURCE_EXHAUSTED"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.service }} keeps refusing calls that pass a limit."}
      - alert: TheramarkPredictSlow
        expr: |
          histogram_quantile(0.99, sum by (le) (rate(
            theramark_request_seconds_bucket{method="/theramark.v1.PredictionService/Predict"}[5m]
          ))) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: More than 1% of predictions take over 100 ms.}
      - alert: TheramarkJobsWaiting
        expr: max(theramark_jobs{state="queued"}) > 0 unless max(theramark_jobs{state="running"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Jobs are queued, and none is running."}
      - alert: TheramarkJobFailed
        # The gauge counts the database's jobs, so unlike a counter it has a value before the first failure.
        expr: delta(max(theramark_jobs{state="failed"})[15m:1m]) > 0
        labels: {severity: warning}
        annotations: {summary: A job has failed.}
      - alert: TheramarkInputsFlagged
        expr: |
          sum by (model) (increase(theramark_predictions_total{outcome=~"flagged|refused"}[1h]))
            / sum by (model) (increase(theramark_predictions_total[1h])) > 0.2
          and sum by (model) (increase(theramark_predictions_total[1h])) >= 20
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Over a fifth of the samples sent to {{ $labels.model }} are flagged or refused."}
