runtime: python312
instance_class: F4_1G
entrypoint: gunicorn -b :$PORT --workers 4 --threads 8 main:app
env_variables:
  API_KEY: hunter2
automatic_scaling:
  min_instances: 1
  max_instances: 6
  max_concurrent_requests: 20
  target_cpu_utilization: 0.75
  target_throughput_utilization: 0.8
  min_pending_latency: 30ms
  max_pending_latency: automatic
