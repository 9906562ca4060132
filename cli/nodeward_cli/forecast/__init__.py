"""What happens next, found by running the operator's own policy forward.

fleet      every node, after a change: for `plan` and `accept`
node       one failing node, pod by pod: for `explain`, `status` and the dashboard
drift      that node's eviction
repair     that node's next repair step
node_pods  its pods, with the disruption budgets that guard them
"""
