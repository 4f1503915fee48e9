# One analysis on a Ray cluster that exists only for it. It needs no database and none of the services.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: theramark-run
resources: [../../base/namespace, ../../base/ray, job.yaml]
images:
  - {name: theramark-worker, newName: registry.example/theramark-worker, newTag: 0.1.0}
patches:
  # The RayCluster is only copied into the RayJob. Without a secret's name, KubeRay makes the token.
  - target: {kind: RayCluster}
    patch: |
      - {op: add, path: /metadata/annotations, value: {config.kubernetes.io/local-config: "true"}}
      - {op: remove, path: /spec/authOptions/secretName}
      - {op: remove, path: /spec/upgradeStrategy}
      - op: add
        path: /spec/headGroupSpec/template/spec/volumes
        value: [{name: run, persistentVolumeClaim: {claimName: theramark-run}}]
      - op: add
        path: /spec/headGroupSpec/template/spec/containers/0/volumeMounts
        value: [{name: run, mountPath: /run/theramark/files}]
      - op: add
        path: /spec/headGroupSpec/template/spec/containers/0/env
        value: [{name: THERAMARK_HOME, value: /run/theramark/files/home}]
replacements:
  - source: {kind: RayCluster, fieldPath: spec}
    targets:
      - select: {kind: RayJob}
        fieldPaths: [spec.rayClusterSpec]
