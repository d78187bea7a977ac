ackDeadlineSeconds: 25
deadLetterPolicy:
  deadLetterTopic: projects/acme/topics/invoices-failed
  maxDeliveryAttempts: 7
enableMessageOrdering: true
expirationPolicy:
  ttl: 2678400s
messageRetentionDuration: 259200s
name: projects/acme/subscriptions/billing
pushConfig:
  oidcToken:
    serviceAccountEmail: pusher@acme.iam.gserviceaccount.com
  pushEndpoint: https://billing-k3xq7a2mfa-ew.a.run.app/push?token=hunter2
retryPolicy:
  maximumBackoff: 90s
  minimumBackoff: 2.500s
state: ACTIVE
topic: projects/acme/topics/invoices
