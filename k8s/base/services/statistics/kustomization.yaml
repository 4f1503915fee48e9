apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../template]
nameSuffix: -statistics
labels:
  - pairs: {app.kubernetes.io/component: statistics}
    includeSelectors: true
