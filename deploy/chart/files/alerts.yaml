# A Prometheus rule file. Only the leader has series about pools and nodes, so the rules drop the
# pod's labels and look back two minutes: a failover neither ends an alert nor restarts its timer.
# An alert about a node has its present `reason`. It counts the minutes in that state by a subquery,
# because `for` would start again at each change of reason.
# A node whose unharmed jobs merely finish needs nobody, until NodewardLongWait.
groups:
  - name: nodeward
    rules:
      - alert: NodewardNoLeader
        expr: absent(nodeward_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No nodeward operator leads, so no node is admitted, closed or reopened.
          runbook: docs/monitoring.md#nodewardnoleader

      - alert: NodewardEvictionHalted
        expr: >-
          max by (pool) (max_over_time(nodeward_pool_condition{type="EvictionHalted"}[2m])) == 1
          unless on () max(max_over_time(nodeward_evictions_paused[2m])) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: So many nodes are failing that pool {{ $labels.pool }} has stopped evicting.
          runbook: docs/monitoring.md#nodewardevictionhalted

      - alert: NodewardEvictionsPaused
        expr: max(max_over_time(nodeward_evictions_paused[2m])) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: nodeward's evictions have been paused for an hour.
          runbook: docs/monitoring.md#nodewardevictionspaused

      - alert: NodewardNodeStuckPending
        expr: >-
          max by (pool, node, reason) (max_over_time(nodeward_node_problem{state="Pending"}[2m]))
          and on (pool, node) count_over_time(
          max by (pool, node) (max_over_time(nodeward_node_problem{state="Pending"}[2m]))[31m:1m]) > 30
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.node }} has given pool {{ $labels.pool }} no usable evidence for 30 minutes.
          runbook: docs/monitoring.md#nodewardnodestuckpending

      # Longer than the 21 minutes that NVIDIA's GPU Operator allows a new node's driver.
      - alert: NodewardNodeRefused
        expr: >-
          max by (pool, node, reason) (max_over_time(nodeward_node_problem{state="Refused"}[2m]))
          and on (pool, node) count_over_time(
          max by (pool, node) (max_over_time(nodeward_node_problem{state="Refused"}[2m]))[31m:1m]) > 30
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.node }} has failed the checks of pool {{ $labels.pool }} for 30 minutes.
          runbook: docs/monitoring.md#nodewardnoderefused

      - alert: NodewardNodeSuspect
        expr: >-
          max by (pool, node, reason) (max_over_time(nodeward_node_problem{state="Suspect", reason!="Held"}[2m]))
          and on (pool, node) count_over_time(
          max by (pool, node) (max_over_time(nodeward_node_problem{state="Suspect", reason!="Held"}[2m]))[31m:1m]) > 30
          unless on (node) max_over_time(nodeward_node_waiting_since_seconds{reason=~"JobsFinishing|RiskLimit"}[2m])
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.node }} of pool {{ $labels.pool }} has been closed to new pods for 30 minutes.
          runbook: docs/monitoring.md#nodewardnodesuspect

      - alert: NodewardNodeDrifted
        expr: >-
          max by (pool, node, reason) (max_over_time(nodeward_node_problem{state="Drifted"}[2m]))
          and on (pool, node) count_over_time(
          max by (pool, node) (max_over_time(nodeward_node_problem{state="Drifted"}[2m]))[6m:1m]) > 5
          unless on (node) max_over_time(nodeward_node_waiting_since_seconds{reason="JobsFinishing"}[2m])
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.node }} is out of pool {{ $labels.pool }} and needs repair.
          runbook: docs/monitoring.md#nodewardnodedrifted

      - alert: NodewardLongWait
        expr: >-
          time() - max by (node, reason, pods) (max_over_time(
          nodeward_node_waiting_since_seconds{for=~"Pods|Budget"}[2m])) > 86400
        labels: {severity: warning}
        annotations:
          summary: >-
            Node {{ $labels.node }} has waited over a day for {{ $labels.pods }}. To end that,
            {{ if match "JobsFinishing|HoldersUnknown" $labels.reason }}annotate them nodeward.io/drain=Move
            {{- else if eq $labels.reason "DoNotEvict" }}remove their annotation nodeward.io/do-not-evict
            {{- else if eq $labels.reason "EvictionBlocked" }}relax their disruption budget, or delete them
            {{- else }}delete them{{ end }}.
          runbook: docs/monitoring.md#nodewardlongwait

      - alert: NodewardRiskLimitReached
        expr: max by (pool) (max_over_time(nodeward_pool_condition{type="RiskLimitReached"}[2m])) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: So many nodes of pool {{ $labels.pool }} fail with the harm Risk that some stay open.
          runbook: docs/monitoring.md#nodewardrisklimitreached

      - alert: NodewardPoolBlocked
        expr: >-
          max by (pool, type) (max_over_time(
          nodeward_pool_condition{type=~"Conflict|EvictionBlocked|RepairBlocked"}[2m])) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Pool {{ $labels.pool }} reports {{ $labels.type }}.
          runbook: docs/monitoring.md#nodewardpoolblocked

      - alert: NodewardPoolNotReady
        expr: max by (pool) (max_over_time(nodeward_pool_condition{type="Ready"}[2m])) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The spec of pool {{ $labels.pool }} is not in force.
          runbook: docs/monitoring.md#nodewardpoolnotready

      - alert: NodewardReportsStale
        expr: max(max_over_time(nodeward_reports{freshness="stale"}[2m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The reports of {{ $value }} nodes are stale, so a fault there goes unseen.
          runbook: docs/monitoring.md#nodewardreportsstale

      - alert: NodewardPatchesFailing
        expr: sum(increase(nodeward_node_patch_errors_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: nodeward's patches to Nodes keep failing.
          runbook: docs/monitoring.md#nodewardpatchesfailing

      - alert: NodewardAgentCannotReport
        expr: >-
          sum by (instance, node) (increase(nodeward_agent_report_writes_total{result="error"}[5m])) > 0
          unless sum by (instance, node) (increase(nodeward_agent_report_writes_total{result="ok"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The agent on {{ or $labels.node $labels.instance }} cannot write its report.
          runbook: docs/monitoring.md#nodewardagentcannotreport

      - alert: NodewardPoolDegraded
        expr: >-
          max by (pool) (max_over_time(nodeward_pool_condition{type="Degraded"}[2m])) == 1
          unless on (pool) count by (pool) (max_over_time(nodeward_node_problem[2m]))
          == count by (pool) (max_over_time(nodeward_node_problem[2m]) and on (node)
          max_over_time(nodeward_node_waiting_since_seconds{reason="JobsFinishing"}[2m]))
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Pool {{ $labels.pool }} has been Degraded for an hour.
          runbook: docs/monitoring.md#nodewardpooldegraded

      - alert: NodewardOperatorFailing
        expr: max(max_over_time(nodeward_operator_failing[2m])) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: nodeward's operator has been failing to act for 10 minutes.
          runbook: docs/monitoring.md#nodewardoperatorfailing

      # Where a pool has a problem with the node, the alerts above cover it.
      - alert: NodewardCheckFailing
        expr: >-
          max by (node, check, reason) (max_over_time(nodeward_agent_check{status="Fail"}[2m]))
          unless on (node) max_over_time(nodeward_node_problem[2m])
          unless on (node) max_over_time(nodeward_node_waived[2m])
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.node }} has failed {{ $labels.check }} for 30 minutes, and no pool acts on it.
          runbook: docs/monitoring.md#nodewardcheckfailing

      - alert: NodewardNodeRetired
        expr: >-
          max by (node) (max_over_time(nodeward_node_retired[2m])) == 1
          unless on (node) max_over_time(nodeward_node_held_since_seconds[2m])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.node }} is retired, and stays closed until someone releases it.
          runbook: docs/monitoring.md#nodewardnoderetired

      - alert: NodewardNodeFlapping
        expr: max by (pool, node) (max_over_time(nodeward_node_flaps[2m])) >= 3
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.node }} of pool {{ $labels.pool }} keeps failing and recovering.
          runbook: docs/monitoring.md#nodewardnodeflapping

      - alert: NodewardHoldForgotten
        expr: time() - max by (node) (max_over_time(nodeward_node_held_since_seconds[2m])) > 7 * 86400
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.node }} has been held for more than a week.
          runbook: docs/monitoring.md#nodewardholdforgotten

      - alert: NodewardRepairFailed
        expr: >-
          sum by (remedy, result)
          (increase(nodeward_repairs_total{result=~"Failed|Refused|NoAnswer"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A repair by {{ $labels.remedy }} ended as {{ $labels.result }}.
          runbook: docs/monitoring.md#nodewardrepairfailed
