apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: theramark-run
spec:
  # Until the cohort is on the volume.
  suspend: true
  entrypoint: theramark search /run/theramark/files/cohort/cohort.toml --out=/run/theramark/files/out --ray=auto
  submissionMode: HTTPMode
  # The checkpoints are on the volume, so a second try resumes.
  backoffLimit: 2
  shutdownAfterJobFinishes: true
  rayClusterSpec: {}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: theramark-run
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 20Gi}
---
# Something for `kubectl cp` to copy to and from. Scale it to 0 during the run: the volume serves one node at a time.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: theramark-files
spec:
  selector:
    matchLabels: {theramark/role: files}
  template:
    metadata:
      labels: {theramark/role: files}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 1
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: files
          image: theramark-worker
          command: [sleep, infinity]
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 1Gi}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: run, mountPath: /run/theramark/files}
      volumes:
        - name: run
          persistentVolumeClaim: {claimName: theramark-run}
