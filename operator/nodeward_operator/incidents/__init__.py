"""The history of failures: one NodeIncident for each episode, and Events on the evicted pods.

Nothing here changes a node or is read by a decision, and every write waits behind Node patches.

    recorder     what the reconciler calls; remembers the last look at each node
    observation  what one look shows of an episode (pure)
    removals     which pods nodeward has evicted, and when (pure)
    story        an incident, after further observations (pure)
    writer       stores those
    upkeep       ends the incidents that ended unseen, and deletes old ones
    pod_events   the Events on a pod and its owner
    owners       a pod's Deployment
    turns        when a write may go out, and what follows a failure
"""
