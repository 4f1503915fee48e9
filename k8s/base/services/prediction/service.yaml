apiVersion: v1
kind: Service
metadata:
  name: theramark
spec:
  ports:
    - {name: https, port: 3000, targetPort: https}
