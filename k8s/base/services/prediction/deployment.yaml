apiVersion: apps/v1
kind: Deployment
metadata:
  name: theramark
spec:
  template:
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: prediction}
      containers:
        - name: theramark
          env:
            - {name: THERAMARK_HTTP_PORT, value: "3000"}
          ports:
            - {name: https, containerPort: 3000}
          resources:
            requests: {cpu: "1", memory: 1Gi}
