# An application writes files to a volume, and deltaload loads them from beside it.
# The volume outlives the pod, so the next pod loads what this one left.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: orders-landing
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: orders}
  template:
    metadata:
      labels: {app: orders}
    spec:
      # As the owner of the files, deltaload can see whether they are still open for writing.
      securityContext: {runAsUser: 65532, runAsGroup: 65532, fsGroup: 65532}
      containers:
        - name: application
          image: example.com/orders:1
          volumeMounts:
            - {name: landing, mountPath: /landing}
      initContainers:
        # It has no readiness probe, which would take the application out of service when the bucket fails.
        - name: deltaload
          image: deltaload
          restartPolicy: Always
          args: [watch, /landing, "s3://lake/tables/orders", --commit-interval=10s, "--listen=:9464", --json]
          ports:
            - {name: metrics, containerPort: 9464}
          livenessProbe:
            httpGet: {path: /healthz, port: 9464}
            timeoutSeconds: 5
          envFrom:
            # Cloud keys. Leave it out where the pod has an identity of its own.
            - secretRef: {name: deltaload, optional: true}
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {memory: 512Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: landing, mountPath: /landing, readOnly: true}
      volumes:
        - {name: tmp, emptyDir: {}}
        - name: landing
          persistentVolumeClaim: {claimName: orders-landing}
