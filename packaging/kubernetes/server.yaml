# The jobfit server, which follows the cluster's batch pods. See docs/admin-guide.md.
# It needs an image (make-image), and the Secret jobfit-tls. It only ever reads from the cluster.
apiVersion: v1
kind: Namespace
metadata:
  name: jobfit
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: jobfit-server
  namespace: jobfit
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jobfit-reader
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list]
  # The rest may go: a controller that cannot be read is taken to be the top one, by its full name.
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [get]
  - apiGroups: [kubeflow.org]
    resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]
    verbs: [get]
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets]
    verbs: [get]
  - apiGroups: [argoproj.io]
    resources: [cronworkflows, workflows]
    verbs: [get]
  - apiGroups: [batch.volcano.sh]
    resources: [jobs]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: jobfit-reader
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: jobfit-reader
subjects:
  - kind: ServiceAccount
    name: jobfit-server
    namespace: jobfit
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: jobfit-store
  namespace: jobfit
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 20Gi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: jobfit-server
  namespace: jobfit
spec:
  # The store is a SQLite file. For more than one, set JOBFIT_DB to a PostgreSQL URL.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: jobfit-server
  template:
    metadata:
      labels:
        app.kubernetes.io/name: jobfit-server
    spec:
      serviceAccountName: jobfit-server
      # Else the variables for a Service's address would be among jobfit's own, JOBFIT_*.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: server
          image: localhost/jobfit:local
          command: [jobfit, serve, --kubernetes, --no-sync]
          env:
            - {name: JOBFIT_DB, value: /store/jobfit.db}
            - {name: JOBFIT_LISTEN, value: "0.0.0.0:8642"}
            - {name: JOBFIT_CERTIFICATE_FILE, value: /tls/tls.crt}
            - {name: JOBFIT_KEY_FILE, value: /tls/tls.key}
          ports:
            - {name: https, containerPort: 8642}
          readinessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: store, mountPath: /store}
            - {name: tls, mountPath: /tls, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: store
          persistentVolumeClaim:
            claimName: jobfit-store
        - name: tls
          secret:
            secretName: jobfit-tls
        - name: scratch
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: jobfit-server
  namespace: jobfit
spec:
  selector:
    app.kubernetes.io/name: jobfit-server
  ports:
    - {name: https, port: 8642, targetPort: https}
