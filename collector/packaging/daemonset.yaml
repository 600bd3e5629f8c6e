# One rtscope on each node. Set `image` to one that you have built with the rtscope package in it.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: rtscope
  labels:
    app.kubernetes.io/name: rtscope
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: rtscope
  template:
    metadata:
      labels:
        app.kubernetes.io/name: rtscope
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
      tolerations:
        - operator: Exists
      containers:
        - name: rtscope
          image: localhost/rtscope:0.1.0
          command: [rtscope, serve, --listen, "0.0.0.0:9464", --with, causes]
          ports:
            - name: metrics
              containerPort: 9464
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            # The default profiles stop a container from reading other containers' processes.
            appArmorProfile: {type: Unconfined}
            seLinuxOptions: {type: spc_t}
            capabilities:
              drop: [ALL]
              # SYS_ADMIN is only for nodes older than Linux 6.10.
              add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, CHECKPOINT_RESTORE, LEASE, SYS_ADMIN]
          volumeMounts:
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
      volumes:
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
