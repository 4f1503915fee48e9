# Each overlay adds the way to its database and artefact store.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: services
spec:
  podSelector:
    matchLabels: {theramark/role: service}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions: [{key: theramark/role, operator: In, values: [service, batch]}]
        - namespaceSelector:
            matchLabels: {theramark/client: "true"}
      ports: [{port: 50051}, {port: 3000}]
    - from:
        - podSelector:
            matchLabels: {theramark/role: prometheus}
      ports: [{port: 9090}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-services
spec:
  podSelector:
    matchExpressions: [{key: theramark/role, operator: In, values: [service, batch]}]
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchLabels: {theramark/role: service}
      ports: [{port: 50051}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: services-to-ray
spec:
  podSelector:
    matchLabels: {theramark/ray-client: "true"}
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchLabels: {theramark/role: ray-head}
      ports: [{port: 10001}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ray-from-services
spec:
  podSelector:
    matchLabels: {theramark/role: ray-head}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {theramark/ray-client: "true"}
      ports: [{port: 10001}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: prometheus
spec:
  podSelector:
    matchLabels: {theramark/role: prometheus}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {theramark/monitoring: "true"}
      ports: [{port: 9090}]
  egress:
    - to:
        - podSelector:
            matchLabels: {theramark/role: service}
      ports: [{port: 9090}]
