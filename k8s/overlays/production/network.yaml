apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-state
spec:
  podSelector:
    matchExpressions: [{key: theramark/role, operator: In, values: [service, migrate]}]
  policyTypes: [Egress]
  egress:
    # PostgreSQL
    - to: [{ipBlock: {cidr: 192.0.2.10/32}}]
      ports: [{port: 5432}]
    # The artefact store
    - to: [{ipBlock: {cidr: 192.0.2.20/32}}]
      ports: [{port: 443}]
