apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: theramark
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: theramark}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: theramark
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {theramark/role: service}
