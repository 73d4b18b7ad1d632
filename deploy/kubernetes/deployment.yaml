apiVersion: apps/v1
kind: Deployment
metadata:
  name: banditd
spec:
  # The autoscaler sets the number of replicas. An old pod goes only once clients have had a whole
  # connection age in which to find its successor.
  minReadySeconds: 70
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: banditd}
      containers:
        - name: banditd
          image: banditd
          args:
            - --listen=0.0.0.0:50051
            - --health-listen=0.0.0.0:50052
            - --http=0.0.0.0:8080
            - --tls-cert=/etc/banditd/tls/tls.crt
            - --tls-key=/etc/banditd/tls/tls.key
            - --tokens=/etc/banditd/access/tokens
            - --max-connection-age=60
            - --drain=5
            - --log-format=json
          env:
            - name: BANDITD_STORE
              valueFrom:
                secretKeyRef: {name: banditd, key: store}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: health, containerPort: 50052}
            - {name: https, containerPort: 8080}
          # The kubelet's gRPC probe cannot use TLS, so it has a port of its own. Liveness asks only
          # for a connection: a pod that is waiting for its database gains nothing from a restart.
          readinessProbe:
            grpc: {port: 50052}
            periodSeconds: 2
          startupProbe:
            tcpSocket: {port: health}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            tcpSocket: {port: health}
          resources:
            requests: {cpu: "1", memory: 256Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tls, mountPath: /etc/banditd/tls, readOnly: true}
            - {name: access, mountPath: /etc/banditd/access, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: banditd-tls, defaultMode: 0440}
        - name: access
          secret:
            secretName: banditd
            defaultMode: 0440
            items: [{key: tokens, path: tokens}]
