# Lets k8s/ use the rules and dashboard that the compose file uses.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: theramark-prometheus
    files: [prometheus.yml=prometheus-kubernetes.yaml, alerts.yaml]
  - name: theramark-dashboard
    files: [theramark.json=dashboard.json]
    options:
      labels: {grafana_dashboard: "1"}
      disableNameSuffixHash: true
