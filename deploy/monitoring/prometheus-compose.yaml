global: {scrape_interval: 15s, evaluation_interval: 30s}
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: theramark
    scheme: https
    tls_config: {ca_file: /run/secrets/ca.crt}
    authorization: {credentials_file: /run/secrets/metrics-token}
    static_configs:
      - targets: ["theramark:9090"]
        labels: {service: prediction}
