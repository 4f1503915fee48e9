apiVersion: batch/v1
kind: CronJob
metadata:
  name: theramark-score
spec:
  # Until MODEL and the token exist, and the volume holds cohort.toml.
  suspend: true
  schedule: "0 2 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      template:
        metadata:
          labels: {theramark/role: batch}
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
              command: [theramark, score, $(MODEL), /run/theramark/batch/cohort.toml]
              # Through Prediction, so that each score is audited.
              args: [--out=/run/theramark/batch/$(POD).csv, --server=$(THERAMARK_PREDICTION_ADDRESS)]
              envFrom:
                - configMapRef: {name: theramark}
              env:
                - {name: MODEL, value: response@production}
                - {name: THERAMARK_TLS_CA, value: /run/theramark/tls/ca.crt}
                - {name: THERAMARK_TLS_SERVER_NAME, value: theramark}
                - name: THERAMARK_TOKEN
                  valueFrom:
                    secretKeyRef: {name: theramark-batch, key: token}
                - name: POD
                  valueFrom:
                    fieldRef: {fieldPath: metadata.name}
              resources:
                requests: {cpu: "1", memory: 2Gi}
                limits: {memory: 8Gi}
              securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
              volumeMounts:
                - {name: batch, mountPath: /run/theramark/batch}
                - {name: tls, mountPath: /run/theramark/tls, readOnly: true}
          volumes:
            - name: tls
              secret:
                secretName: theramark-tls
                items: [{key: ca.crt, path: ca.crt}]
            - name: batch
              persistentVolumeClaim: {claimName: theramark-batch}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: theramark-batch
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
