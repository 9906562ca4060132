apiVersion: nodeward.io/v1alpha1
kind: NodePool
metadata: {name: gpu}
spec:
  checks: [gpu]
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
    drainPods: All
    evictFor: [gpu]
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
  available: 2
  conditions:
  - {lastTransitionTime: '2026-12-26T09:21:00Z', message: the spec is in force, observedGeneration: 1,
    reason: Ready, status: 'True', type: Ready}
  - {lastTransitionTime: '2026-12-26T09:21:36Z', message: evictions are paused in the ConfigMap nodeward-limits,
    observedGeneration: 1, reason: Paused, status: 'True', type: EvictionHalted}
  - {lastTransitionTime: '2026-12-26T09:21:00Z', message: '', observedGeneration: 1, reason: None, status: 'False',
    type: EvictionBlocked}
  - {lastTransitionTime: '2026-12-26T09:21:00Z', message: '', observedGeneration: 1, reason: None, status: 'False',
    type: RepairBlocked}
  - {lastTransitionTime: '2026-12-26T09:21:00Z', message: '', observedGeneration: 1, reason: None, status: 'False',
    type: Conflict}
  - {lastTransitionTime: '2026-12-26T09:21:00Z', message: 'on adopted and 2 more: Suspect (NoNvidiaRuntime)',
    observedGeneration: 1, reason: NodesNeedAttention, status: 'True', type: Degraded}
  drifted: 1
  gpus: 8
  headline: Paused
  held: 0
  nodes: 6
  observedGeneration: 1
  pending: 2
  problems:
  - {message: 'the NVIDIA library is 580.65.06, but the loaded kernel module is 570.124.06; reboot the
      node to load the new kernel module; evictions are halted', node: drifted, reason: DriverMismatch,
    state: Drifted}
  - {message: 'containerd has no NVIDIA handler in /etc/containerd/config.toml, and no NVIDIA CDI spec
      in /etc/cdi or /var/run/cdi; run "nvidia-ctk runtime configure" for this runtime, then restart it;
      not evicting: this node has never passed runtime.config. Fix it, or allow eviction with "nodeward
      accept pool/gpu"', node: adopted, reason: NoNvidiaRuntime, state: Suspect}
  - {message: 'no NVIDIA driver is installed for the GPU at 0000:17:00.0; install the NVIDIA driver, or
      let the GPU Operator install it', node: refused, reason: DriverNotInstalled, state: Refused}
  - {message: cannot see runtime.live, node: pending, reason: Blind, state: Pending}
  - {message: the node has no report; check the nodeward-agent pod on this node, node: spare, reason: NoReport,
    state: Pending}
  ready: 2
  refused: 1
  repairing: 0
  retired: 0
  summary: EvictionHalted
  suspect: 1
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
  onDrift: {action: Drain, after: 0s, afterRestart: 20s, deadline: 4h, drainPods: Affected, exclusive: true,
    haltAbove: 100%, maxConcurrent: 10%, recoverAfter: 0s}
  overwrite: false
  priority: 0
  repair:
    maxAttempts: 3
    maxConcurrent: 3
    remedies: [ResetGPU, Reboot]
    waitForPods: 0s
    window: 7d
  taints:
  - {effect: NoSchedule, key: dedicated, value: gpu}
status:
  available: 1
  conditions:
  - {lastTransitionTime: '2026-12-26T09:21:07Z', message: the spec is in force, observedGeneration: 1,
    reason: Ready, status: 'True', type: Ready}
  - {lastTransitionTime: '2026-12-26T09:21:36Z', message: evictions are paused in the ConfigMap nodeward-limits,
    observedGeneration: 1, reason: Paused, status: 'True', type: EvictionHalted}
  - {lastTransitionTime: '2026-12-26T09:21:07Z', message: '', observedGeneration: 1, reason: None, status: 'False',
    type: EvictionBlocked}
  - {lastTransitionTime: '2026-12-26T09:21:07Z', message: '', observedGeneration: 1, reason: None, status: 'False',
    type: RepairBlocked}
  - {lastTransitionTime: '2026-12-26T09:21:07Z', message: '', observedGeneration: 1, reason: None, status: 'False',
    type: Conflict}
  - {lastTransitionTime: '2026-12-26T09:21:09Z', message: 'on rebooting and 1 more: Drifted (DriverMismatch)',
    observedGeneration: 1, reason: NodesNeedAttention, status: 'True', type: Degraded}
  drifted: 2
  gpus: 4
  headline: Paused
  held: 0
  nodes: 3
  observedGeneration: 1
  pending: 0
  problems:
  - {message: 'the NVIDIA library is 580.65.06, but the loaded kernel module is 570.124.06; reboot the
      node to load the new kernel module; Reboot is under way', node: rebooting, reason: DriverMismatch,
    state: Drifted}
  - {message: 'it is retired: it still fails after ResetGPU, Reboot; the kernel logged XID 119 (GSP firmware
      timed out) for 0000:2f:00.0 at 2026-12-26T09:21:12Z; reset the GPU or reboot the node; if it recurs,
      have the GPU replaced; it stays closed until "nodeward release retired"', node: retired, reason: Retired,
    state: Drifted}
  ready: 1
  refused: 0
  repairing: 1
  retired: 1
  summary: EvictionHalted
  suspect: 0
