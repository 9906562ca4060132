"""Applies the policy's decisions to nodes: the queue, the patch and evictions."""
