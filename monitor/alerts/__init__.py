"""The life of an alert, and delivery through the outbox."""
