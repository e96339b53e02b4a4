# jobfit-agent on every node. docs/admin-guide.md says how to make its image and its Secret.
# It never calls Kubernetes' API, so it has no role and no service account's token.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: jobfit-agent
  namespace: jobfit
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: jobfit-agent}
  template:
    metadata:
      labels: {app.kubernetes.io/name: jobfit-agent}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # To see the processes of other pods.
      hostPID: true
      nodeSelector: {kubernetes.io/os: linux}
      # Nodes with GPUs are usually tainted.
      tolerations:
        - operator: Exists
      terminationGracePeriodSeconds: 10
      containers:
        - name: agent
          image: localhost/jobfit:local
          imagePullPolicy: IfNotPresent
          command: [/usr/bin/jobfit-agent]
          args:
            - --kubernetes
            - --node=$(NODE_NAME)
            - --token-file=/etc/jobfit/token
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - {name: JOBFIT_SERVER, value: "https://jobfit-server.jobfit.svc:8642"}
            - {name: JOBFIT_CA_FILE, value: /etc/jobfit/ca.crt}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            capabilities:
              drop: [ALL]
              # The kernel asks for both to read /proc/PID/io and environ of another user's process.
              add: [DAC_READ_SEARCH, SYS_PTRACE]
          volumeMounts:
            # Version 1 has a mount for each controller below this one.
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true, recursiveReadOnly: IfPossible}
            - {name: secret, mountPath: /etc/jobfit, readOnly: true}
            - {name: spool, mountPath: /var/spool/jobfit-agent}
      volumes:
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        - name: secret
          secret: {secretName: jobfit-agent, defaultMode: 0400}
        - name: spool
          emptyDir: {sizeLimit: 256Mi}
