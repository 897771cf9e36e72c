apiVersion: apps/v1
kind: Deployment
metadata: { name: monitor-web }
spec:
  replicas: 2
  selector:
    matchLabels: { app: monitor-web }
  template:
    metadata:
      labels: { app: monitor-web }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9464" }
    spec:
      terminationGracePeriodSeconds: 15
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      automountServiceAccountToken: false
      volumes: [{ name: scratch, emptyDir: {} }]
      containers:
        - name: web
          image: harassment-monitor
          args: [serve, --host, 0.0.0.0, --port, "8000"]
          envFrom:
            - configMapRef: { name: monitor }
            - secretRef: { name: monitor }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts: [{ name: scratch, mountPath: /tmp }]
          ports: [{ name: http, containerPort: 8000 }, { name: metrics, containerPort: 9464 }]
          resources:
            requests: { cpu: "1", memory: 700Mi }
            limits: { memory: 1500Mi }
          startupProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            timeoutSeconds: 5
---
apiVersion: v1
kind: Service
metadata: { name: monitor-web }
spec:
  selector: { app: monitor-web }
  ports: [{ name: http, port: 80, targetPort: http }]
