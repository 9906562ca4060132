"""A model of the default scheduler's filters and preferences. It is pure: JSON in, findings out.

The scheduler stops at a node's first obstacle. This keeps them all, in the scheduler's order.

explanation  the way in: all that the model says about one pod
model        nodes and pods
parse        those values from JSON
amounts      resource requests
fleet        the nodes with their pods
filtering    every obstacle on every node
obstacle     one such obstacle
node_rules   taints, labels, ports and resources
neighbours   pod affinity and anti-affinity
spread       topology spread
ranking      the order of the nodes that fit
causes       the pool and check behind an obstacle
offers       the labels that nodes have and pools give
near_misses  likely typing mistakes
rollouts     a rolling update that waits for itself
wording      selectors and tolerations as text
"""
