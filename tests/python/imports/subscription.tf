variable "deadline" {
  type    = number
  default = 25
}

locals {
  days = 3
}

resource "google_pubsub_topic" "invoices" {
  name = "invoices"
}

resource "google_pubsub_subscription" "billing" {
  name                       = "billing"
  topic                      = google_pubsub_topic.invoices.id
  ack_deadline_seconds       = var.deadline
  message_retention_duration = "${local.days * 86400}s"
  enable_message_ordering    = true

  push_config {
    push_endpoint = "https://billing-k3xq7a2mfa-ew.a.run.app/push?token=hunter2"
  }
  retry_policy {
    minimum_backoff = "2.5s"
    maximum_backoff = "90s"
  }
  dead_letter_policy {
    dead_letter_topic     = "projects/acme/topics/invoices-failed"
    max_delivery_attempts = 7
  }
}
