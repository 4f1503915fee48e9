rule_files: [../../deploy/monitoring/alerts.yaml]
tests:
  - name: healthy
    interval: 1m
    input_series:
      - {series: 'up{job="theramark", service="prediction"}', values: 1x30}
      - {series: 'theramark_requests_total{service="prediction", code="OK"}', values: 0+100x30}
      - {series: 'theramark_requests_total{service="prediction", code="INVALID_ARGUMENT"}', values: 0+50x30}
      - {series: 'theramark_jobs{state="queued"}', values: 3x30}
      - {series: 'theramark_jobs{state="running"}', values: 1x30}
      - {series: 'theramark_jobs{state="failed"}', values: 4x30}
      - {series: 'theramark_predictions_total{model="busy", outcome="clean"}', values: 0+90x30}
      - {series: 'theramark_predictions_total{model="busy", outcome="flagged"}', values: 0+10x30}
      - {series: 'theramark_predictions_total{model="quiet", outcome="flagged"}', values: 0 1x29}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}
  - name: everything wrong
    interval: 1m
    input_series:
      - {series: 'up{job="theramark", service="prediction"}', values: 0x30}
      - {series: 'theramark_requests_total{service="prediction", code="UNAVAILABLE"}', values: 0+5x30}
      - {series: 'theramark_requests_total{service="prediction", code="RESOURCE_EXHAUSTED"}', values: 0+5x30}
      - series: 'theramark_request_seconds_bucket{method="/theramark.v1.PredictionService/Predict", le="1"}'
        values: 0+9x30
      - series: 'theramark_request_seconds_bucket{method="/theramark.v1.PredictionService/Predict", le="+Inf"}'
        values: 0+9x30
      - {series: 'theramark_jobs{state="queued"}', values: 3x30}
      - {series: 'theramark_jobs{state="running"}', values: 0x30}
      - {series: 'theramark_jobs{state="failed"}', values: 0x24 1x5}
      - {series: 'theramark_predictions_total{model="busy", outcome="clean"}', values: 0+70x30}
      - {series: 'theramark_predictions_total{model="busy", outcome="refused"}', values: 0+30x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="TheramarkPredictionDown"}', value: 1}
          - {labels: '{alertname="TheramarkReplicaDown"}', value: 1}
          - {labels: '{alertname="TheramarkCallsFailing"}', value: 1}
          - {labels: '{alertname="TheramarkOverloaded"}', value: 1}
          - {labels: '{alertname="TheramarkPredictSlow"}', value: 1}
          - {labels: '{alertname="TheramarkJobsWaiting"}', value: 1}
          - {labels: '{alertname="TheramarkJobFailed"}', value: 1}
          - {labels: '{alertname="TheramarkInputsFlagged"}', value: 1}
