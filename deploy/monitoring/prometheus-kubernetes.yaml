global: {scrape_interval: 15s, evaluation_interval: 30s}
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: theramark
    scheme: https
    tls_config: {ca_file: /run/theramark/tls/ca.crt, server_name: theramark}
    authorization: {credentials_file: /run/theramark/metrics/token}
    kubernetes_sd_configs:
      - role: pod
        namespaces: {own_namespace: true}
        selectors: [{role: pod, label: theramark/role=service}]
    relabel_configs:
      - {source_labels: [__meta_kubernetes_pod_container_port_name], regex: metrics, action: keep}
      - {source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_component], target_label: service}
      - {source_labels: [__meta_kubernetes_pod_name], target_label: pod}
