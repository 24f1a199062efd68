# Four replicas watch one zone, and each takes its share of the files.
apiVersion: v1
kind: Service
metadata:
  name: deltaload
spec:
  clusterIP: None
  # A failing replica is the one that must be scraped.
  publishNotReadyAddresses: true
  selector: {app: deltaload}
  ports:
    - {name: metrics, port: 9464}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: deltaload
spec:
  # Change this together with the N of --shard: a share that has no replica is not loaded.
  replicas: 4
  serviceName: deltaload
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: deltaload}
  template:
    metadata:
      labels: {app: deltaload}
    spec:
      containers:
        - name: deltaload
          image: deltaload
          args: [watch, "s3://lake/landing/events", "s3://lake/tables/events", --shard=$(POD_INDEX)/4, --commit-interval=10s, "--listen=:9464", --json]
          env:
            - name: POD_INDEX
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}
          ports:
            - {name: metrics, containerPort: 9464}
          livenessProbe:
            httpGet: {path: /healthz, port: 9464}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: 9464}
            timeoutSeconds: 5
          envFrom:
            # Cloud keys. Leave it out where the pod has an identity of its own.
            - secretRef: {name: deltaload, optional: true}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 512Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
