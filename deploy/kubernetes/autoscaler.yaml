apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: banditd
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: banditd}
  minReplicas: 3
  maxReplicas: 12
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
