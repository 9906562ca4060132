# For `promtool test rules`. A case with no exp_alerts expects silence.
rule_files: [../../deploy/chart/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a standby alone is no leader
    interval: 1m
    input_series:
      - series: nodeward_leader{pod="a"}
        values: 1x9 stale
      - series: nodeward_leader{pod="b"}
        values: 0x30
    alert_rule_test:
      - {alertname: NodewardNoLeader, eval_time: 9m}
      - {alertname: NodewardNoLeader, eval_time: 14m}
      - alertname: NodewardNoLeader
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No nodeward operator leads, so no node is admitted, closed or reopened.
              command: nodeward doctor

  - name: a failover is no outage
    interval: 1m
    input_series:
      - series: nodeward_leader{pod="a"}
        values: 1x9 stale
      - series: nodeward_leader{pod="b"}
        values: 0x10 1x20
    alert_rule_test:
      - {alertname: NodewardNoLeader, eval_time: 16m}

  - name: the halt pages for its own pool
    interval: 1m
    input_series:
      - series: nodeward_pool_condition{pool="gpu", type="EvictionHalted"}
        values: 1x10 0x10
      - series: nodeward_pool_condition{pool="ssd", type="EvictionHalted"}
        values: 0x20
      - series: nodeward_evictions_paused
        values: 0x70
    alert_rule_test:
      - {alertname: NodewardEvictionHalted, eval_time: 4m}
      - alertname: NodewardEvictionHalted
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, pool: gpu}
            exp_annotations:
              summary: So many nodes are failing that pool gpu has stopped evicting.
              command: nodeward status gpu
      - {alertname: NodewardEvictionHalted, eval_time: 15m}
      - {alertname: NodewardEvictionsPaused, eval_time: 65m}

  - name: a pause pages nobody, but is not forgotten
    interval: 1m
    input_series:
      - series: nodeward_pool_condition{pool="gpu", type="EvictionHalted"}
        values: 1x70
      - series: nodeward_evictions_paused
        values: 1x70
    alert_rule_test:
      - {alertname: NodewardEvictionHalted, eval_time: 30m}
      - {alertname: NodewardEvictionsPaused, eval_time: 59m}
      - alertname: NodewardEvictionsPaused
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: nodeward's evictions have been paused for an hour.
              command: kubectl -n nodeward-system edit configmap nodeward-limits

  - name: a node stays stuck through a failover and a change of reason
    interval: 1m
    input_series:
      - series: nodeward_node_problem{pod="a", pool="gpu", node="n1", state="Pending", reason="NoReport"}
        values: 1x19 stale
      - series: nodeward_node_problem{pod="b", pool="gpu", node="n1", state="Pending", reason="FactUnknown"}
        values: _x21 1x20
      - series: nodeward_node_problem{pod="a", pool="gpu", node="n2", state="Pending", reason="NoReport"}
        values: 1x9 stale
    alert_rule_test:
      - {alertname: NodewardNodeStuckPending, eval_time: 29m}
      - alertname: NodewardNodeStuckPending
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, pool: gpu, node: n1, reason: FactUnknown}
            exp_annotations:
              summary: Node n1 has given pool gpu no usable evidence for 30 minutes.
              command: nodeward explain n1
      - {alertname: NodewardNodeRefused, eval_time: 31m}

  - name: a driver may take 21 minutes
    interval: 1m
    input_series:
      - series: nodeward_node_problem{pod="a", pool="gpu", node="n1", state="Refused", reason="NoDriver"}
        values: 1x40
      - series: nodeward_node_problem{pod="a", pool="gpu", node="n2", state="Refused", reason="NoDriver"}
        values: 1x21 stale
    alert_rule_test:
      - {alertname: NodewardNodeRefused, eval_time: 25m}
      - alertname: NodewardNodeRefused
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, pool: gpu, node: n1, reason: NoDriver}
            exp_annotations:
              summary: Node n1 has failed the checks of pool gpu for 30 minutes.
              command: nodeward explain n1

  - name: a held node is closed on purpose
    interval: 1m
    input_series:
      - series: nodeward_node_problem{pod="a", pool="gpu", node="n1", state="Suspect", reason="GPULost"}
        values: 1x40
      - series: nodeward_node_attended{pod="a", node="n2", by="Hold"}
        values: 1x40
      - series: nodeward_node_problem{pod="a", pool="gpu", node="n2", state="Suspect", reason="GPULost"}
        values: 1x40
    alert_rule_test:
      - {alertname: NodewardNodeSuspect, eval_time: 29m}
      - alertname: NodewardNodeSuspect
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, pool: gpu, node: n1, reason: GPULost}
            exp_annotations:
              summary: Node n1 of pool gpu has been closed to new pods for 30 minutes.
              command: nodeward explain n1

  - name: a drifted node alerts until it is repaired
    interval: 1m
    input_series:
      - series: nodeward_node_problem{pod="a", pool="gpu", node="n1", state="Drifted", reason="GPULost"}
        values: 1x10 stale
    alert_rule_test:
      - {alertname: NodewardNodeDrifted, eval_time: 4m}
      - alertname: NodewardNodeDrifted
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, pool: gpu, node: n1, reason: GPULost}
            exp_annotations:
              summary: Node n1 is out of pool gpu and needs repair.
              command: nodeward explain n1
      - {alertname: NodewardNodeDrifted, eval_time: 14m}

  - name: a node whose jobs finish needs nobody until they have, and hides no other node
    interval: 1m
    input_series:
      - series: nodeward_node_problem{pool="gpu", node="n1", state="Drifted", reason="DriverMismatch"}
        values: 1x80
      - series: nodeward_node_problem{pool="risk", node="n2", state="Suspect", reason="ResetPending"}
        values: 1x80
      - series: nodeward_node_problem{pool="risk", node="n3", state="Refused", reason="NoDriver"}
        values: 1x80
      - series: nodeward_node_attended{node="n1", by="Nodeward"}
        values: 1x70 stale
      - series: nodeward_node_attended{node="n2", by="Nodeward"}
        values: 1x80
      - series: nodeward_pool_unattended_nodes{pool="gpu"}
        values: 0x70 1x10
      - series: nodeward_pool_unattended_nodes{pool="risk"}
        values: 1x80
    alert_rule_test:
      - {alertname: NodewardNodeDrifted, eval_time: 65m}
      - {alertname: NodewardNodeSuspect, eval_time: 65m}
      - alertname: NodewardPoolDegraded
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, pool: risk}
            exp_annotations:
              summary: Pool risk has been Degraded for an hour.
              command: nodeward status risk
      - alertname: NodewardNodeDrifted
        eval_time: 74m
        exp_alerts:
          - exp_labels: {severity: warning, pool: gpu, node: n1, reason: DriverMismatch}
            exp_annotations:
              summary: Node n1 is out of pool gpu and needs repair.
              command: nodeward explain n1

  - name: waits that began 10 minutes short of a day ago
    interval: 1m
    input_series:
      - series: nodeward_node_waiting_since_seconds{node="n1", for="Pods", reason="JobsFinishing", pods="ml/a,ml/b"}
        values: -85800x20
      - series: nodeward_node_waiting_since_seconds{node="n2", for="Budget", reason="EvictionBlocked", pods="db/c"}
        values: -85800x20
      - series: nodeward_node_waiting_since_seconds{node="n3", for="Pods", reason="DoNotEvict", pods="ml/d"}
        values: -85800x20
      - series: nodeward_node_waiting_since_seconds{node="n4", for="Pods", reason="PodsSpared", pods="ml/e"}
        values: -85800x20
      - series: nodeward_node_waiting_since_seconds{node="n6", for="Pods", reason="JobsFinishing", pods="ml/f"}
        values: -85800x20
      - series: nodeward_node_attended{node="n6", by="PlannedWork"}
        values: 1x20
      - series: nodeward_node_waiting_since_seconds{node="n5", for="Hold", reason="Held"}
        values: -85800x20
    alert_rule_test:
      - {alertname: NodewardLongWait, eval_time: 9m}
      - alertname: NodewardLongWait
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, node: n1, reason: JobsFinishing, pods: "ml/a,ml/b"}
            exp_annotations:
              summary: Node n1 has waited over a day for ml/a,ml/b.
              command: nodeward explain n1
          - exp_labels: {severity: warning, node: n2, reason: EvictionBlocked, pods: db/c}
            exp_annotations:
              summary: Node n2 has waited over a day for db/c.
              command: nodeward explain n2
          - exp_labels: {severity: warning, node: n3, reason: DoNotEvict, pods: ml/d}
            exp_annotations:
              summary: Node n3 has waited over a day for ml/d.
              command: nodeward explain n3
          - exp_labels: {severity: warning, node: n4, reason: PodsSpared, pods: ml/e}
            exp_annotations:
              summary: Node n4 has waited over a day for ml/e.
              command: nodeward explain n4

  - name: a node that the Risk limit leaves open alerts through its pool, and not as closed
    interval: 1m
    input_series:
      - series: nodeward_pool_condition{pool="gpu", type="RiskLimitReached"}
        values: 1x40
      - series: nodeward_node_problem{pool="gpu", node="n1", state="Suspect", reason="Throttled"}
        values: 1x40
      - series: nodeward_node_waiting_since_seconds{node="n1", for="Halt", reason="RiskLimit"}
        values: 0x40
    alert_rule_test:
      - {alertname: NodewardRiskLimitReached, eval_time: 14m}
      - alertname: NodewardRiskLimitReached
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, pool: gpu}
            exp_annotations:
              summary: So many nodes of pool gpu fail with the harm Risk that some stay open.
              command: nodeward status gpu
      - {alertname: NodewardNodeSuspect, eval_time: 35m}

  - name: a pool's conditions
    interval: 1m
    input_series:
      - series: nodeward_pool_condition{pool="gpu", type="RepairBlocked"}
        values: 1x20
      - series: nodeward_pool_condition{pool="gpu", type="Conflict"}
        values: 0x20
      - series: nodeward_pool_condition{pool="gpu", type="Ready"}
        values: 0x2 1x20
      - series: nodeward_pool_condition{pool="new", type="Ready"}
        values: 0x20
    alert_rule_test:
      - {alertname: NodewardPoolBlocked, eval_time: 14m}
      - alertname: NodewardPoolBlocked
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, pool: gpu, type: RepairBlocked}
            exp_annotations:
              summary: Pool gpu reports RepairBlocked.
              command: nodeward status gpu
      - {alertname: NodewardPoolNotReady, eval_time: 14m}
      - alertname: NodewardPoolNotReady
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, pool: new}
            exp_annotations:
              summary: The spec of pool new is not in force.
              command: nodeward status new

  - name: stale reports count, and nodes that run no agent do not
    interval: 1m
    input_series:
      - series: nodeward_node_report_stale{node="n1"}
        values: _x20 1x20
      - series: nodeward_reports{freshness="absent"}
        values: 5x40
    alert_rule_test:
      - {alertname: NodewardReportsStale, eval_time: 19m}
      - alertname: NodewardReportsStale
        eval_time: 36m
        exp_alerts:
          - exp_labels: {severity: warning, node: n1}
            exp_annotations:
              summary: The report of node n1 is stale, so a fault there goes unseen.
              command: nodeward explain n1

  - name: one failed patch is no alert
    interval: 1m
    input_series:
      - series: nodeward_node_patch_errors_total
        values: 0 1x29 2+1x20
    alert_rule_test:
      - {alertname: NodewardPatchesFailing, eval_time: 17m}
      - alertname: NodewardPatchesFailing
        eval_time: 48m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: nodeward's patches to Nodes keep failing.
              command: nodeward status

  - name: an agent whose retries succeed is no alert
    interval: 1m
    input_series:
      - series: nodeward_agent_report_writes_total{instance="1", node="n1", result="error"}
        values: 0+6x20
      - series: nodeward_agent_report_writes_total{instance="1", node="n1", result="ok"}
        values: 4x20
      - series: nodeward_agent_report_writes_total{instance="2", node="n2", result="error"}
        values: 0+6x20
      - series: nodeward_agent_report_writes_total{instance="2", node="n2", result="ok"}
        values: 0+1x20
    alert_rule_test:
      - {alertname: NodewardAgentCannotReport, eval_time: 9m}
      - alertname: NodewardAgentCannotReport
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: "1", node: n1}
            exp_annotations:
              summary: The agent on n1 cannot write its report.
              command: nodeward doctor

  - name: a pool that stays Degraded, and an operator that keeps failing
    interval: 1m
    input_series:
      - series: nodeward_pool_unattended_nodes{pool="gpu"}
        values: 1x70
      - series: nodeward_pool_unattended_nodes{pool="ssd"}
        values: 1x30 0x40
      - series: nodeward_operator_failing{pod="a"}
        values: 1x15 0x15
    alert_rule_test:
      - {alertname: NodewardPoolDegraded, eval_time: 59m}
      - alertname: NodewardPoolDegraded
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: warning, pool: gpu}
            exp_annotations:
              summary: Pool gpu has been Degraded for an hour.
              command: nodeward status gpu
      - alertname: NodewardOperatorFailing
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: nodeward's operator has been failing to act for 10 minutes.
              command: nodeward doctor
      - {alertname: NodewardOperatorFailing, eval_time: 20m}

  - name: a check that no pool names, and nobody has waived
    interval: 1m
    input_series:
      - series: nodeward_agent_check{node="n3", check="rdma.ports", status="Fail", reason="PortDown"}
        values: 1x40
      - series: nodeward_node_waived{node="n3"}
        values: 1x40
      - series: nodeward_agent_check{node="n1", check="gpu.compute", status="Fail", reason="ComputeFailed"}
        values: 1x40
      - series: nodeward_agent_check{node="n1", check="gpu.driver", status="Pass", reason=""}
        values: 1x40
      - series: nodeward_agent_check{node="n2", check="gpu.driver", status="Fail", reason="NoDriver"}
        values: 1x40
      - series: nodeward_node_problem{pool="gpu", node="n2", state="Refused", reason="NoDriver"}
        values: 1x40
    alert_rule_test:
      - {alertname: NodewardCheckFailing, eval_time: 29m}
      - alertname: NodewardCheckFailing
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, node: n1, check: gpu.compute, reason: ComputeFailed}
            exp_annotations:
              summary: Node n1 has failed gpu.compute for 30 minutes, and no pool acts on it.
              command: nodeward explain n1

  - name: a retired node alerts until someone holds it, and a flapping one from its third failure
    interval: 1m
    input_series:
      - series: nodeward_node_retired{node="n1"}
        values: 1x20
      - series: nodeward_node_attended{node="n1", by="Hold"}
        values: _x10 1x10
      - series: nodeward_node_flaps{pool="gpu", node="n2"}
        values: 2x9 3x10
    alert_rule_test:
      - alertname: NodewardNodeRetired
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, node: n1}
            exp_annotations:
              summary: Node n1 is retired, and stays closed until someone releases it.
              command: nodeward retire n1 --reason RMA
      - {alertname: NodewardNodeRetired, eval_time: 12m}
      - {alertname: NodewardNodeFlapping, eval_time: 9m}
      - alertname: NodewardNodeFlapping
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, pool: gpu, node: n2}
            exp_annotations:
              summary: Node n2 of pool gpu keeps failing and recovering.
              command: nodeward incidents n2

  - name: a hold that began 10 minutes short of a week ago
    interval: 1m
    input_series:
      - series: nodeward_node_held_since_seconds{node="n1"}
        values: -604200x20
      - series: nodeward_node_held_since_seconds{node="n2", reason="RMA 4711"}
        values: -604200x20
    alert_rule_test:
      - {alertname: NodewardHoldForgotten, eval_time: 9m}
      - alertname: NodewardHoldForgotten
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, node: n1}
            exp_annotations:
              summary: Node n1 has been held for over a week, with no reason and no end.
              command: nodeward release n1

  - name: only a repair that cannot go on alerts, and not for ever
    interval: 1m
    input_series:
      - series: nodeward_node_waiting_since_seconds{node="n1", for="Remedy", reason="RemedyRunning"}
        values: 0x30
      - series: nodeward_node_waiting_since_seconds{node="n2", for="Person", reason="RolloutStopped"}
        values: 0x15 stale
    alert_rule_test:
      - {alertname: NodewardRepairFailed, eval_time: 4m}
      - alertname: NodewardRepairFailed
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, node: n2, reason: RolloutStopped}
            exp_annotations:
              summary: The repair of node n2 cannot go on (RolloutStopped).
              command: nodeward explain n2
      - {alertname: NodewardRepairFailed, eval_time: 25m}
