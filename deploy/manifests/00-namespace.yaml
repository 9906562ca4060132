# Made by `scripts/generate`. Edit deploy/chart, not this file.
apiVersion: v1
kind: Namespace
metadata:
  name: nodeward-system
  labels:
    app.kubernetes.io/name: nodeward
    # The agent reads the host and opens its GPU devices.
    pod-security.kubernetes.io/enforce: privileged
