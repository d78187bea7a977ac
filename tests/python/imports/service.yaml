apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: billing
  annotations:
    run.googleapis.com/ingress: internal
spec:
  template:
    metadata:
      annotations:
        autoscaling.knative.dev/maxScale: '9'
        autoscaling.knative.dev/minScale: '2'
        run.googleapis.com/cpu-throttling: 'false'
    spec:
      containerConcurrency: 16
      timeoutSeconds: 120
      containers:
      - image: europe-docker.pkg.dev/acme/apps/billing:41
        env:
        - name: API_KEY
          value: hunter2
        resources:
          limits:
            cpu: 2000m
            memory: 1Gi
