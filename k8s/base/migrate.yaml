apiVersion: batch/v1
kind: Job
metadata:
  name: theramark-migrate
spec:
  # A Job cannot be changed, so it must be gone before the next release is applied.
  ttlSecondsAfterFinished: 600
  backoffLimit: 10
  template:
    metadata:
      labels: {theramark/role: migrate}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: theramark
          image: theramark-serving
          command: [theramark, migrate]
          envFrom:
            - configMapRef: {name: theramark}
            - secretRef: {name: theramark-state}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
