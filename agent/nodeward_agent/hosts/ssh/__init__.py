"""Probing hosts over SSH. paramiko costs 28 MiB, so the agent never imports this package."""
