apiVersion: apps/v1
kind: Deployment
metadata:
  name: theramark
spec:
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels: {theramark/role: service}
  template:
    metadata:
      labels: {theramark/role: service}
    spec:
      automountServiceAccountToken: false
      # Kubernetes would otherwise add THERAMARK_* variables of its own for each Service.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: theramark
          image: theramark-serving
          command: [theramark, serve, $(SERVICE), --host=0.0.0.0, --port=50051]
          args: [--workers=1]
          envFrom:
            - configMapRef: {name: theramark}
            - secretRef: {name: theramark-state}
          env:
            - name: SERVICE
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['app.kubernetes.io/component']"}
            # Named, so that a secret without it stops the pod, which would otherwise keep a database of its own.
            - name: THERAMARK_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: theramark-state, key: THERAMARK_DATABASE_URL}
            - {name: THERAMARK_METRICS_PORT, value: "9090"}
            - {name: THERAMARK_TLS_CERT, value: /run/theramark/tls/tls.crt}
            - {name: THERAMARK_TLS_KEY, value: /run/theramark/tls/tls.key}
            - {name: THERAMARK_TLS_CA, value: /run/theramark/tls/ca.crt}
            - {name: THERAMARK_TLS_SERVER_NAME, value: theramark}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9090}
          # The kubelet's gRPC probe cannot speak TLS, and its HTTPS probe can.
          startupProbe:
            httpGet: {scheme: HTTPS, port: metrics, path: /livez}
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {scheme: HTTPS, port: metrics, path: /livez}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {scheme: HTTPS, port: metrics, path: /readyz}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # New calls keep arriving until every node has dropped this pod from the Service.
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 4Gi}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: tls, mountPath: /run/theramark/tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: theramark-tls, defaultMode: 0440}
---
apiVersion: v1
kind: Service
metadata:
  name: theramark
spec:
  selector: {theramark/role: service}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
