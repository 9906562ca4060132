"""Builds, boots and drives the node: a virtual machine with a real containerd and kubelet."""
