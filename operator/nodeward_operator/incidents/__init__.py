"""The history of failures: one NodeIncident for each episode, and Events on the evicted pods.

Nothing here changes a node or is read by a decision, and every write waits behind Node patches.

    recorder     what the reconciler calls with each decision's events
    update       what one decision adds to an incident (pure)
    hardware     the node's GPUs and serials (pure)
    removals     when nodeward removed a pod (pure)
    story        an incident, after further updates (pure)
    closed_pods  which pods of a closed node are harmed, and how many GPUs the others use
    preview      what pools in Preview would have done
    writer       stores those
    upkeep       ends the incidents that ended unseen, and deletes old ones
    pod_events   the Events on a pod and its owner
    owners       a pod's Deployment
    turns        when a write may go out, and what follows a failure
"""
