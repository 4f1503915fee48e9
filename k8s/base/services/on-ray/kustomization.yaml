# For a service that trains: it drives each job, and Ray's workers do the work.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: theramark
      spec:
        template:
          metadata:
            labels: {theramark/ray-client: "true"}
          spec:
            containers:
              - name: theramark
                image: theramark-worker
                args: ["--ray=ray://theramark-ray-head-svc:10001"]
                env:
                  - {name: RAY_AUTH_MODE, value: token}
                  - name: RAY_AUTH_TOKEN
                    valueFrom:
                      secretKeyRef: {name: theramark-ray, key: auth_token}
                resources:
                  requests: {cpu: 500m, memory: 1Gi}
                  limits: {memory: 8Gi}
