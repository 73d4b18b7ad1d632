apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: banditd
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: banditd}
