apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../template]
nameSuffix: -encoding
labels:
  - pairs: {app.kubernetes.io/component: encoding}
    includeSelectors: true
