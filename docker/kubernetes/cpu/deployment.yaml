apiVersion: apps/v1
kind: Deployment
metadata:
  name: faceturn
spec:
  selector:
    matchLabels: {app: faceturn}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app: faceturn}
    spec:
      automountServiceAccountToken: false
      # Otherwise Kubernetes sets FACETURN_PORT to the Service's URL.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 90
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: faceturn
          image: faceturn:0.1.0
          ports:
            - {name: http, containerPort: 8000}
          env:
            # Requests keep coming until every node has heard that the pod is stopping.
            - {name: FACETURN_DRAIN_SECONDS, value: "5"}
            - name: FACETURN_API_KEYS
              valueFrom:
                secretKeyRef: {name: faceturn, key: api-keys}
          resources:
            requests: {cpu: "2", memory: 1Gi}
            limits: {cpu: "2", memory: 2Gi}
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            failureThreshold: 90
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 64Mi}
