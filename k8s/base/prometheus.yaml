apiVersion: apps/v1
kind: Deployment
metadata:
  name: theramark-prometheus
spec:
  selector:
    matchLabels: {theramark/role: prometheus}
  template:
    metadata:
      labels: {theramark/role: prometheus}
    spec:
      serviceAccountName: theramark-prometheus
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        fsGroup: 65534
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: prometheus
          image: prom/prometheus:v3.5.0
          args:
            - --config.file=/etc/prometheus/prometheus.yml
            - --storage.tsdb.path=/prometheus
            - --storage.tsdb.retention.size=2GB
          ports:
            - {name: web, containerPort: 9090}
          livenessProbe:
            httpGet: {port: web, path: /-/healthy}
          readinessProbe:
            httpGet: {port: web, path: /-/ready}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: config, mountPath: /etc/prometheus, readOnly: true}
            - {name: tls, mountPath: /run/theramark/tls, readOnly: true}
            - {name: token, mountPath: /run/theramark/metrics, readOnly: true}
            - {name: data, mountPath: /prometheus}
      volumes:
        - name: config
          configMap: {name: theramark-prometheus}
        - name: tls
          secret:
            secretName: theramark-tls
            items: [{key: ca.crt, path: ca.crt}]
        # The token can be made only once the platform is running.
        - name: token
          secret: {secretName: theramark-metrics, optional: true}
        - {name: data, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: theramark-prometheus
spec:
  selector: {theramark/role: prometheus}
  ports:
    - {name: web, port: 9090, targetPort: web}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: theramark-prometheus
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: theramark-prometheus
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: theramark-prometheus
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: theramark-prometheus}
subjects:
  - {kind: ServiceAccount, name: theramark-prometheus}
