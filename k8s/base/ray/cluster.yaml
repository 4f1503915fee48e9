apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: theramark-ray
spec:
  rayVersion: 2.61.0
  authOptions: {mode: token, secretName: theramark-ray}
  # Every node must run the release that the services run.
  upgradeStrategy: {type: Recreate}
  enableInTreeAutoscaling: true
  autoscalerOptions:
    version: v2
    idleTimeoutSeconds: 120
    securityContext: &restricted {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  headGroupSpec:
    # The head runs no tasks. worker_groups tells Theramark to ask for the resources of the groups below.
    rayStartParams:
      num-cpus: "0"
      resources: '"{\"worker_groups\": 1}"'
    template:
      metadata:
        labels: {theramark/role: ray-head}
        annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
      spec:
        enableServiceLinks: false
        securityContext: &unprivileged
          runAsNonRoot: true
          runAsUser: 10001
          runAsGroup: 10001
          fsGroup: 10001
          seccompProfile: {type: RuntimeDefault}
        containers:
          - name: ray
            image: theramark-worker
            ports:
              - {name: gcs-server, containerPort: 6379}
              - {name: dashboard, containerPort: 8265}
              - {name: client, containerPort: 10001}
            # KubeRay's own probes may call wget, which the image lacks.
            readinessProbe: &healthy
              httpGet: {port: 52365, path: /api/healthz}
              initialDelaySeconds: 10
              timeoutSeconds: 5
              failureThreshold: 12
            livenessProbe: *healthy
            resources:
              requests: {cpu: "2", memory: 8Gi}
              limits: {memory: 8Gi}
            securityContext: *restricted
  # A group offers one of its own resource for each core. KubeRay takes the cores from the CPU limit.
  workerGroupSpecs:
    - groupName: search
      minReplicas: 0
      maxReplicas: 32
      rayStartParams:
        resources: '"{\"search\": 8}"'
      template: &worker
        metadata:
          labels: {theramark/role: ray-worker}
        spec:
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext: *unprivileged
          containers:
            - name: ray
              image: theramark-worker
              readinessProbe: *healthy
              livenessProbe: *healthy
              resources:
                requests: {cpu: "8", memory: 16Gi}
                limits: {cpu: "8", memory: 16Gi}
              securityContext: *restricted
    - groupName: leave-one-out
      minReplicas: 0
      maxReplicas: 32
      rayStartParams:
        resources: '"{\"leave_one_out\": 8}"'
      template: *worker
