"""What happens next, read off the policy's own `simulate`.

fleet  every node, after a change: for `plan` and `accept`
node   one failing node, pod by pod: for `explain`, `status` and the dashboard
"""
