# Eight pods load a backlog, each its share. A pod that is run again loads only what is left.
apiVersion: batch/v1
kind: Job
metadata:
  name: deltaload-backfill
spec:
  completionMode: Indexed
  # This is the N of --shard.
  completions: 8
  parallelism: 8
  backoffLimitPerIndex: 4
  podFailurePolicy:
    rules:
      # Wrong usage (2) and rejected files (3) do not get better. The other shares still finish.
      - action: FailIndex
        onExitCodes: {containerName: deltaload, operator: In, values: [2, 3]}
      - action: Ignore
        onPodConditions:
          - {type: DisruptionTarget}
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: deltaload
          image: deltaload
          args: [copy, "s3://lake/landing/events", "s3://lake/tables/events", --shard=$(JOB_COMPLETION_INDEX)/8, --json]
          envFrom:
            # Cloud keys. Leave it out where the pod has an identity of its own.
            - secretRef: {name: deltaload, optional: true}
          resources:
            requests: {cpu: "2", memory: 1Gi}
            limits: {memory: 1Gi}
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
