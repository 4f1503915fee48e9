apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../template, scaling.yaml]
nameSuffix: -prediction
labels:
  - pairs: {app.kubernetes.io/component: prediction}
    includeSelectors: true
patches:
  - path: deployment.yaml
  - path: service.yaml
