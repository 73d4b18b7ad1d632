# Headless, so that a client of dns:///banditd:50051 sees every pod and spreads its calls.
apiVersion: v1
kind: Service
metadata:
  name: banditd
spec:
  clusterIP: None
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
