# A Prometheus rule file. Only the leader has series about pools and nodes, so the rules drop the
# pod's labels and look back two minutes: a failover neither ends an alert nor restarts its timer.
# An alert about a node has its present `reason`. It counts the minutes in that state by a subquery,
# because `for` would start again at each change of reason.
# `nodeward_node_attended` marks the nodes that need nobody: held, in planned work or under repair.
# The chart adds `runbook_url` to each alert.
groups:
  - name: nodeward
    rules:
      - alert: NodewardNoLeader
        expr: absent(nodeward_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No nodeward operator leads, so no node is admitted, closed or reopened.
          command: nodeward doctor

      - alert: NodewardEvictionHalted
        expr: >-
          max by (pool) (max_over_time(nodeward_pool_condition{type="EvictionHalted"}[2m])) == 1
          unless on () max(max_over_time(nodeward_evictions_paused[2m])) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: So many nodes are failing that pool {{ $labels.pool }} has stopped evicting.
          command: nodeward status {{ $labels.pool }}

      - alert: NodewardEvictionsPaused
        expr: max(max_over_time(nodeward_evictions_paused[2m])) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: nodeward's evictions have been paused for an hour.
          command: kubectl -n nodeward-system edit configmap nodeward-limits

      - alert: NodewardNodeStuckPending
        expr: >-
          max by (pool, node, reason) (max_over_time(nodeward_node_problem{state="Pending"}[2m]))
          and on (pool, node) count_over_time(
          max by (pool, node) (max_over_time(nodeward_node_problem{state="Pending"}[2m]))[31m:1m]) > 30
          unless on (node) max_over_time(nodeward_node_attended[2m])
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.node }} has given pool {{ $labels.pool }} no usable evidence for 30 minutes.
          command: nodeward explain {{ $labels.node }}

      # Longer than the 21 minutes that NVIDIA's GPU Operator allows a new node's driver.
      - alert: NodewardNodeRefused
        expr: >-
          max by (pool, node, reason) (max_over_time(nodeward_node_problem{state="Refused"}[2m]))
          and on (pool, node) count_over_time(
          max by (pool, node) (max_over_time(nodeward_node_problem{state="Refused"}[2m]))[31m:1m]) > 30
          unless on (node) max_over_time(nodeward_node_attended[2m])
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.node }} has failed the checks of pool {{ $labels.pool }} for 30 minutes.
          command: nodeward explain {{ $labels.node }}

      - alert: NodewardNodeSuspect
        expr: >-
          max by (pool, node, reason) (max_over_time(nodeward_node_problem{state="Suspect"}[2m]))
          and on (pool, node) count_over_time(
          max by (pool, node) (max_over_time(nodeward_node_problem{state="Suspect"}[2m]))[31m:1m]) > 30
          unless on (node) max_over_time(nodeward_node_attended[2m])
          unless on (node) max_over_time(nodeward_node_waiting_since_seconds{reason=~"RiskLimit|Retired"}[2m])
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.node }} of pool {{ $labels.pool }} has been closed to new pods for 30 minutes.
          command: nodeward explain {{ $labels.node }}

      - alert: NodewardNodeDrifted
        expr: >-
          max by (pool, node, reason) (max_over_time(nodeward_node_problem{state="Drifted"}[2m]))
          and on (pool, node) count_over_time(
          max by (pool, node) (max_over_time(nodeward_node_problem{state="Drifted"}[2m]))[6m:1m]) > 5
          unless on (node) max_over_time(nodeward_node_attended[2m])
          unless on (node) max_over_time(nodeward_node_retired[2m])
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.node }} is out of pool {{ $labels.pool }} and needs repair.
          command: nodeward explain {{ $labels.node }}

      - alert: NodewardLongWait
        expr: >-
          (time() - max by (node, reason, pods, command) (max_over_time(
          nodeward_node_waiting_since_seconds{for=~"Pods|Budget"}[2m])) > 86400)
          unless on (node) (max_over_time(nodeward_node_attended{by="PlannedWork"}[2m]) and on (node)
          time() - max_over_time(nodeward_node_waiting_since_seconds{reason="JobsFinishing"}[2m]) < 7 * 86400)
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.node }} has waited over a day for {{ $labels.pods }}.
          command: '{{ or $labels.command (print "nodeward explain " $labels.node) }}'

      - alert: NodewardRiskLimitReached
        expr: max by (pool) (max_over_time(nodeward_pool_condition{type="RiskLimitReached"}[2m])) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: So many nodes of pool {{ $labels.pool }} fail with the harm Risk that some stay open.
          command: nodeward status {{ $labels.pool }}

      - alert: NodewardPoolBlocked
        expr: >-
          max by (pool, type) (max_over_time(
          nodeward_pool_condition{type=~"Conflict|EvictionBlocked|RepairBlocked"}[2m])) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Pool {{ $labels.pool }} reports {{ $labels.type }}.
          command: nodeward status {{ $labels.pool }}

      - alert: NodewardPoolNotReady
        expr: max by (pool) (max_over_time(nodeward_pool_condition{type="Ready"}[2m])) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The spec of pool {{ $labels.pool }} is not in force.
          command: nodeward status {{ $labels.pool }}

      - alert: NodewardReportsStale
        expr: >-
          max by (node) (max_over_time(nodeward_node_report_stale[2m]))
          unless on (node) max_over_time(nodeward_node_attended[2m])
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The report of node {{ $labels.node }} is stale, so a fault there goes unseen.
          command: nodeward explain {{ $labels.node }}

      - alert: NodewardPatchesFailing
        expr: sum(increase(nodeward_node_patch_errors_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: nodeward's patches to Nodes keep failing.
          command: nodeward status

      - alert: NodewardAgentCannotReport
        expr: >-
          sum by (instance, node) (increase(nodeward_agent_report_writes_total{result="error"}[5m])) > 0
          unless sum by (instance, node) (increase(nodeward_agent_report_writes_total{result="ok"}[5m])) > 0
          unless on (node) max_over_time(nodeward_node_attended[2m])
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The agent on {{ or $labels.node $labels.instance }} cannot write its report.
          command: nodeward doctor

      - alert: NodewardPoolDegraded
        expr: max by (pool) (max_over_time(nodeward_pool_unattended_nodes[2m])) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Pool {{ $labels.pool }} has been Degraded for an hour.
          command: nodeward status {{ $labels.pool }}

      - alert: NodewardOperatorFailing
        expr: max(max_over_time(nodeward_operator_failing[2m])) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: nodeward's operator has been failing to act for 10 minutes.
          command: nodeward doctor

      # Where a pool has a problem with the node, the alerts above cover it.
      - alert: NodewardCheckFailing
        expr: >-
          max by (node, check, reason) (max_over_time(nodeward_agent_check{status="Fail"}[2m]))
          unless on (node) max_over_time(nodeward_node_problem[2m])
          unless on (node) max_over_time(nodeward_node_waived[2m])
          unless on (node) max_over_time(nodeward_node_attended[2m])
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.node }} has failed {{ $labels.check }} for 30 minutes, and no pool acts on it.
          command: nodeward explain {{ $labels.node }}

      - alert: NodewardNodeRetired
        expr: >-
          max by (node) (max_over_time(nodeward_node_retired[2m])) == 1
          unless on (node) max_over_time(nodeward_node_attended[2m])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.node }} is retired, and stays closed until someone releases it.
          command: nodeward retire {{ $labels.node }} --reason RMA

      - alert: NodewardNodeFlapping
        expr: >-
          max by (pool, node) (max_over_time(nodeward_node_flaps[2m])) >= 3
          unless on (node) max_over_time(nodeward_node_attended[2m])
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.node }} of pool {{ $labels.pool }} keeps failing and recovering.
          command: nodeward incidents {{ $labels.node }}

      - alert: NodewardHoldForgotten
        expr: >-
          time() - max by (node) (max_over_time(
          nodeward_node_held_since_seconds{reason="", until=""}[2m])) > 7 * 86400
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.node }} has been held for over a week, with no reason and no end.
          command: nodeward release {{ $labels.node }}

      - alert: NodewardRepairFailed
        expr: >-
          max by (node, reason) (max_over_time(nodeward_node_waiting_since_seconds{
          reason=~"RolloutStopped|RemedyCannotWork|HandOffBlocked|ReplaceBlocked|ReplaceOverdue|TestFailed|TestUnproven"}[2m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The repair of node {{ $labels.node }} cannot go on ({{ $labels.reason }}).
          command: nodeward explain {{ $labels.node }}
