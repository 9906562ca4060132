apiVersion: nodeward.io/v1alpha1
kind: NodePool
metadata: {name: gpu}
spec:
  checks: [gpu]
  closeRefused: false
  includeControlPlane: false
  inject:
    namespaceSelector: {}
    resources: [nvidia.com/gpu]
  labels: {example.com/gpu-memory: '{gpu.memory:MiB}', example.com/gpu-model: '{gpu.product}', hardware: gpu}
  match:
  - fact: gpu.count
    operator: Gt
    values: ['0']
  matchAny:
  - match:
    - fact: arch
      operator: In
      values: [amd64]
  memberLabels: {example.com/needs-driver: 'true'}
  mode: Enforce
  nodeSelector:
    matchExpressions:
    - {key: example.com/spare, operator: DoesNotExist}
    matchLabels: {kubernetes.io/os: linux}
  onDelete: Retain
  onDrift:
    action: Evict
    after: 1s
    afterRestart: 25m
    close: Node
    drainPods: All
    evictFor: [gpu]
    exclusive: false
    haltAbove: 2
    maxConcurrent: 10%
    recoverAfter: 60s
  overwrite: true
  priority: 5
  require:
  - fact: gpu.driverVersion
    operator: Gte
    values: ['535.104']
  startupTaints: [example.com/unverified]
  taints:
  - {effect: NoSchedule, key: dedicated, value: gpu}
status:
  available: 1
  conditions:
  - {lastTransitionTime: '2027-01-02T15:32:12Z', message: the spec is in force, observedGeneration: 1,
    reason: Ready, status: 'True', type: Ready}
  - {lastTransitionTime: '2027-01-02T15:32:41Z', message: evictions are paused in the ConfigMap nodeward-limits,
    observedGeneration: 1, reason: Paused, status: 'True', type: EvictionHalted}
  - {lastTransitionTime: '2027-01-02T15:32:12Z', message: '', observedGeneration: 1, reason: None, status: 'False',
    type: EvictionBlocked}
  - {lastTransitionTime: '2027-01-02T15:32:12Z', message: '', observedGeneration: 1, reason: None, status: 'False',
    type: RepairBlocked}
  - {lastTransitionTime: '2027-01-02T15:32:12Z', message: '', observedGeneration: 1, reason: None, status: 'False',
    type: Conflict}
  - {lastTransitionTime: '2027-01-02T15:32:12Z', message: '', observedGeneration: 1, reason: None, status: 'False',
    type: RiskLimitReached}
  - {lastTransitionTime: '2027-01-02T15:32:12Z', message: 'on adopted and 3 more: Suspect (NoNvidiaRuntime)',
    observedGeneration: 1, reason: NodesNeedAttention, status: 'True', type: Degraded}
  drifted: 1
  gpus: 4
  headline: Paused
  held: 0
  nodes: 6
  observedGeneration: 1
  pending: 2
  problems:
  - message: the NVIDIA library is 580.65.06, but the loaded kernel module is 570.124.06; reboot the node
      to load the new kernel module; nothing is evicted, repaired or retired while evictions are paused
      ("kubectl -n nodeward-system edit configmap nodeward-limits")
    node: drifted
    reason: DriverMismatch
    state: Drifted
    wait: {command: kubectl -n nodeward-system edit configmap nodeward-limits, for: Halt, message: 'nothing
        is evicted, repaired or retired while evictions are paused ("kubectl -n nodeward-system edit configmap
        nodeward-limits")', reason: Paused}
  - message: containerd has no NVIDIA handler in /etc/containerd/config.toml, and no NVIDIA CDI spec in
      /etc/cdi or /var/run/cdi; run "nvidia-ctk runtime configure" for this runtime, then restart it;
      nothing is evicted, as this node has never passed runtime.config; fix it, or allow eviction ("nodeward
      accept pool/gpu")
    node: adopted
    reason: NoNvidiaRuntime
    state: Suspect
    wait: {command: nodeward accept pool/gpu, for: Person, message: 'nothing is evicted, as this node
        has never passed runtime.config; fix it, or allow eviction ("nodeward accept pool/gpu")', reason: NeverPassed}
  - message: the NVIDIA library is 580.65.06, but the loaded kernel module is 570.124.06; reboot the node
      to load the new kernel module; nothing is evicted, repaired or retired while evictions are paused
      ("kubectl -n nodeward-system edit configmap nodeward-limits")
    node: suspect
    reason: DriverMismatch
    state: Suspect
    wait: {command: kubectl -n nodeward-system edit configmap nodeward-limits, for: Halt, message: 'nothing
        is evicted, repaired or retired while evictions are paused ("kubectl -n nodeward-system edit configmap
        nodeward-limits")', reason: Paused}
  - message: no NVIDIA driver is installed for the GPU at 0000:17:00.0; install the NVIDIA driver, or
      let the GPU Operator install it; it is admitted as soon as a report shows that it passes
    node: refused
    reason: DriverNotInstalled
    state: Refused
    wait: {for: Report, message: it is admitted as soon as a report shows that it passes, reason: Admission}
  - message: cannot see runtime.live; it is admitted as soon as a report shows that it passes
    node: pending
    reason: Blind
    state: Pending
    wait: {for: Report, message: it is admitted as soon as a report shows that it passes, reason: Admission}
  - {message: the node has no report; check the nodeward-agent pod on this node, node: spare, reason: NoReport,
    state: Pending}
  ready: 1
  refused: 1
  repairing: 0
  retired: 0
  summary: EvictionHalted
  suspect: 2
  testsOverdue: 0
---
apiVersion: nodeward.io/v1alpha1
kind: NodePool
metadata: {name: planned}
spec:
  closeRefused: false
  includeControlPlane: false
  labels: {hardware: gpu}
  match:
  - fact: gpu.count
    operator: Gt
    values: ['0']
  mode: Enforce
  nodeSelector:
    matchLabels: {example.com/spare: planned}
  onDelete: Remove
  onDrift: {action: Evict, after: 2m, afterRestart: 25m, close: Node, drainPods: All, exclusive: false,
    haltAbove: 20%, maxConcurrent: 10%, recoverAfter: 60s}
  overwrite: false
  priority: 0
  taints:
  - {effect: NoSchedule, key: dedicated, value: gpu}
status:
  available: 2
  conditions:
  - {lastTransitionTime: '2027-01-02T15:32:42Z', message: the spec is in force, observedGeneration: 1,
    reason: Ready, status: 'True', type: Ready}
  - {lastTransitionTime: '2027-01-02T15:32:42Z', message: evictions are paused in the ConfigMap nodeward-limits,
    observedGeneration: 1, reason: Paused, status: 'True', type: EvictionHalted}
  - {lastTransitionTime: '2027-01-02T15:32:42Z', message: '', observedGeneration: 1, reason: None, status: 'False',
    type: EvictionBlocked}
  - {lastTransitionTime: '2027-01-02T15:32:42Z', message: '', observedGeneration: 1, reason: None, status: 'False',
    type: RepairBlocked}
  - {lastTransitionTime: '2027-01-02T15:32:42Z', message: '', observedGeneration: 1, reason: None, status: 'False',
    type: Conflict}
  - {lastTransitionTime: '2027-01-02T15:32:42Z', message: '', observedGeneration: 1, reason: None, status: 'False',
    type: RiskLimitReached}
  - {lastTransitionTime: '2027-01-02T15:32:42Z', message: '', observedGeneration: 1, reason: None, status: 'False',
    type: Degraded}
  drifted: 0
  gpus: 16
  headline: Paused
  held: 1
  nodes: 4
  observedGeneration: 1
  pending: 0
  problems:
  - message: the node is closed to new pods; it is held (cabling), so nothing is evicted, repaired or
      retired ("nodeward release held")
    node: held
    reason: Held
    state: Ready
    wait: {command: nodeward release held, for: Hold, message: 'it is held (cabling), so nothing is evicted,
        repaired or retired ("nodeward release held")', reason: Held}
  - message: Reboot was asked for by hand (kernel); nothing is evicted, repaired or retired while evictions
      are paused ("kubectl -n nodeward-system edit configmap nodeward-limits")
    node: in-line
    reason: Repairing
    state: Ready
    wait: {command: kubectl -n nodeward-system edit configmap nodeward-limits, for: Halt, message: 'nothing
        is evicted, repaired or retired while evictions are paused ("kubectl -n nodeward-system edit configmap
        nodeward-limits")', reason: Paused}
  - message: 'it is retired: RMA; it is empty and safe to power off; release it afterwards ("nodeward
      release returned")'
    node: returned
    reason: Retired
    state: Ready
    wait: {command: nodeward release returned, for: Person, message: it is empty and safe to power off;
        release it afterwards ("nodeward release returned"), reason: Emptied}
  - {message: 'Broken is waived until 2028-01-02T15:32:42Z (known): gpu.driver broke', node: waived, reason: Waived,
    state: Ready}
  ready: 4
  refused: 0
  repairing: 0
  retired: 1
  rollout: {active: 0, done: 0, message: 'in-line: nothing is evicted, repaired or retired while evictions
      are paused ("kubectl -n nodeward-system edit configmap nodeward-limits")', remedy: Reboot, stopped: 0,
    waiting: 1}
  summary: EvictionHalted
  suspect: 0
  testsOverdue: 0
---
apiVersion: nodeward.io/v1alpha1
kind: NodePool
metadata: {name: sweep}
spec:
  closeRefused: false
  includeControlPlane: false
  mode: Enforce
  nodeSelector:
    matchLabels: {'no': node}
  onDelete: Remove
  onDrift: {action: Evict, after: 2m, afterRestart: 25m, close: Node, drainPods: All, exclusive: false,
    haltAbove: 20%, maxConcurrent: 10%, recoverAfter: 60s}
  overwrite: false
  priority: 0
status:
  available: 0
  conditions:
  - {lastTransitionTime: '2027-01-02T15:32:44Z', message: 'no node is a member: 14 not selected by nodeSelector',
    observedGeneration: 1, reason: NoMembers, status: 'True', type: Ready}
  - {lastTransitionTime: '2027-01-02T15:32:44Z', message: '', observedGeneration: 1, reason: WithinBudget,
    status: 'False', type: EvictionHalted}
  - {lastTransitionTime: '2027-01-02T15:32:44Z', message: '', observedGeneration: 1, reason: None, status: 'False',
    type: EvictionBlocked}
  - {lastTransitionTime: '2027-01-02T15:32:44Z', message: '', observedGeneration: 1, reason: None, status: 'False',
    type: RepairBlocked}
  - {lastTransitionTime: '2027-01-02T15:32:44Z', message: '', observedGeneration: 1, reason: None, status: 'False',
    type: Conflict}
  - {lastTransitionTime: '2027-01-02T15:32:44Z', message: '', observedGeneration: 1, reason: None, status: 'False',
    type: RiskLimitReached}
  - {lastTransitionTime: '2027-01-02T15:32:44Z', message: '', observedGeneration: 1, reason: None, status: 'False',
    type: Degraded}
  drifted: 0
  gpus: 0
  headline: NoMembers
  held: 0
  nodes: 0
  observedGeneration: 1
  pending: 0
  problems: []
  ready: 0
  refused: 0
  repairing: 0
  retired: 0
  summary: NoMembers
  suspect: 0
  testsOverdue: 0
---
apiVersion: nodeward.io/v1alpha1
kind: NodePool
metadata: {name: training}
spec:
  burnIn: {template: stress, timeout: 30m, tolerance: 10%}
  checks: [training]
  closeRefused: true
  includeControlPlane: false
  labels: {hardware: gpu}
  match:
  - fact: gpu.count
    operator: Gt
    values: ['0']
  mode: Enforce
  nodeSelector:
    matchLabels: {example.com/spare: training}
  onDelete: Remove
  onDrift: {action: Evict, after: 0s, afterRestart: 20s, close: Node, deadline: 4h, drainPods: All, exclusive: true,
    haltAbove: 100%, maxConcurrent: 10%, recoverAfter: 0s}
  overwrite: false
  priority: 0
  repair:
    maxAttempts: 3
    maxConcurrent: 3
    maxReplacements: 5%
    remedies: [ResetGPU, Reboot]
    window: 7d
  taints:
  - {effect: NoSchedule, key: dedicated, value: gpu}
status:
  available: 1
  conditions:
  - {lastTransitionTime: '2027-01-02T15:32:15Z', message: the spec is in force, observedGeneration: 1,
    reason: Ready, status: 'True', type: Ready}
  - {lastTransitionTime: '2027-01-02T15:32:41Z', message: evictions are paused in the ConfigMap nodeward-limits,
    observedGeneration: 1, reason: Paused, status: 'True', type: EvictionHalted}
  - {lastTransitionTime: '2027-01-02T15:32:15Z', message: '', observedGeneration: 1, reason: None, status: 'False',
    type: EvictionBlocked}
  - {lastTransitionTime: '2027-01-02T15:32:15Z', message: '', observedGeneration: 1, reason: None, status: 'False',
    type: RepairBlocked}
  - {lastTransitionTime: '2027-01-02T15:32:15Z', message: '', observedGeneration: 1, reason: None, status: 'False',
    type: Conflict}
  - {lastTransitionTime: '2027-01-02T15:32:15Z', message: '', observedGeneration: 1, reason: None, status: 'False',
    type: RiskLimitReached}
  - {lastTransitionTime: '2027-01-02T15:32:15Z', message: 'on rebooting and 1 more: Drifted (DriverMismatch)',
    observedGeneration: 1, reason: NodesNeedAttention, status: 'True', type: Degraded}
  drifted: 2
  gpus: 4
  headline: Paused
  held: 0
  nodes: 3
  observedGeneration: 1
  pending: 0
  problems:
  - message: the NVIDIA library is 580.65.06, but the loaded kernel module is 570.124.06; reboot the node
      to load the new kernel module; Reboot is under way
    node: rebooting
    reason: DriverMismatch
    state: Drifted
    wait: {for: Remedy, message: Reboot is under way, reason: RemedyRunning, until: '2027-01-02T16:02:37Z'}
  - message: 'it is retired: it still fails, and no step is left: ResetGPU did not help; Reboot did not
      help; the kernel logged XID 119 (GSP firmware timed out) for 0000:2f:00.0 at 2027-01-02T15:32:19Z;
      reset the GPU or reboot the node; if it recurs, have the GPU replaced; it stays closed until it
      is released ("nodeward release retired")'
    node: retired
    reason: Retired
    state: Drifted
    wait: {command: nodeward release retired, for: Person, message: it stays closed until it is released
        ("nodeward release retired"), reason: Retired}
  ready: 1
  refused: 0
  repairing: 1
  retired: 1
  summary: EvictionHalted
  suspect: 0
  testsOverdue: 0
