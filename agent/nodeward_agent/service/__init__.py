"""The agent as a long-running service: it probes on a schedule and publishes the report."""
