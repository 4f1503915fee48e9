apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../template]
components: [../on-ray]
nameSuffix: -responder
labels:
  - pairs: {app.kubernetes.io/component: responder}
    includeSelectors: true
