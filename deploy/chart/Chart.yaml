apiVersion: v2
name: nodeward
description: Labels and taints Kubernetes nodes from verified hardware
type: application
version: 0.3.0
appVersion: 0.3.0
# From 1.32, a token names its pod's node and CEL knows label formats.
kubeVersion: ">=1.32.0-0"
keywords: [gpu, nodes, labels, taints]
