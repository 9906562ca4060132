"""A node's phase, and every transition between phases.

                          ┌───────────────── passes ─────────────────┐
                          ▼                                          │
     join ─▶ Testing ─▶ InService ─▶ Closed ─▶ Draining ─▶ Repairing ─▶ Testing
                                                                └─▶ Replacing, or Retired

    Testing      it has yet to pass: as a newcomer, or after a remedy
    InService    nothing keeps it closed
    Closed       it fails, has rebooted or is held, and no pod is being moved
    Draining     its pods move or finish, as a fault has lasted or a repair needs the node
    Repairing    nothing is in the remedy's way. Only the agent's answer or a new boot ends it
    Replacing    it is empty, and its provider is asked for a new node
    Retired      no step is left, or it is empty for a technician, until `nodeward release`

Under `close: GPUs` a node stays InService with its failing GPUs closed, and only their pods leave.
A node that is not in service, or has closed GPUs, has one `Wait`.

Read `phases` first. The transitions are in `closing`, `draining`, `rollout` and `repairing`, and
whatever cannot be undone passes `gate`.
"""
