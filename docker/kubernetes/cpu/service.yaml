apiVersion: v1
kind: Service
metadata:
  name: faceturn
spec:
  selector: {app: faceturn}
  ports:
    - {name: http, port: 80, targetPort: http}
