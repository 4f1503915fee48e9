# What every service has. Each folder beside this one gives it a name.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [service.yaml]
