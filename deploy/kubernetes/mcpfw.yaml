# Two gateways on a PostgreSQL that you run. See docs/deploying.md.
#
# In the same namespace it needs:
#   ConfigMap mcpfw-bundle   bundle.json, from `mcpfw compile --sign KEY -o`, of a policy that has callers
#   Secret mcpfw-trust       signing.pub, apart from the bundle so that other people can own it
#   Secret mcpfw             MCPFW_STATE (a postgres:// URL), MCPFW_OPERATOR_TOKEN, and each ${NAME} of the policy
# Unless the URL has an sslmode, the database needs a certificate that can be verified: see docs/deploying.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mcpfw
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: mcpfw}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  template:
    metadata:
      labels: {app.kubernetes.io/name: mcpfw}
    spec:
      automountServiceAccountToken: false
      # Else the Service below would set MCPFW_ variables of its own.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: mcpfw
          image: mcpfw:v1.0.0 # built from the Dockerfile, and pushed to your registry
          args: [serve, --bundle=/etc/mcpfw/bundle/bundle.json, --trust=/etc/mcpfw/trust/signing.pub, --drain-timeout=30s]
          envFrom:
            - secretRef: {name: mcpfw}
          env:
            # Required by name: without it, each replica would keep a state of its own.
            - name: MCPFW_STATE
              valueFrom:
                secretKeyRef: {name: mcpfw, key: MCPFW_STATE}
            - {name: MCPFW_ALLOWED_HOST, value: "mcpfw,*.svc,*.svc.cluster.local"}
          ports:
            - {name: http, containerPort: 8787}
          readinessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          # Not /health: a restart does not bring a database back.
          livenessProbe:
            tcpSocket: {port: http}
            initialDelaySeconds: 30
          lifecycle:
            preStop:
              sleep: {seconds: 5} # until the Service has stopped sending new calls
          resources:
            requests: {cpu: 250m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # No subPath, so that a changed ConfigMap reaches the gateway, which then reloads it.
            - {name: bundle, mountPath: /etc/mcpfw/bundle, readOnly: true}
            - {name: trust, mountPath: /etc/mcpfw/trust, readOnly: true}
      volumes:
        - name: bundle
          configMap: {name: mcpfw-bundle}
        - name: trust
          secret: {secretName: mcpfw-trust}
---
apiVersion: v1
kind: Service
metadata:
  name: mcpfw
spec:
  selector: {app.kubernetes.io/name: mcpfw}
  # For clients of the session-based revisions of MCP. Those of 2026-07-28 need none.
  sessionAffinity: ClientIP
  ports:
    - {name: http, port: 8787, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: mcpfw
spec:
  minAvailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: mcpfw}
