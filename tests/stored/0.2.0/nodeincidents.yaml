apiVersion: nodeward.io/v1alpha1
kind: NodeIncident
metadata:
  name: adopted-20261226-092100-8e67
  labels: {nodeward.io/node: adopted, nodeward.io/open: 'true'}
spec: {driverVersion: 570.124.06, gpus: 4, node: adopted, nodeUID: 3cda9fa5-d97e-4fc7-8227-bd77d54f5cf3,
  product: NVIDIA A100-SXM4-80GB, serial: SIM-0001, started: '2026-12-26T09:21:00Z'}
status:
  check: runtime.config
  message: containerd has no NVIDIA handler in /etc/containerd/config.toml, and no NVIDIA CDI spec in
    /etc/cdi or /var/run/cdi
  phase: Open
  pools: [gpu]
  reason: NoNvidiaRuntime
  timeline:
  - {message: it takes no new pods, reason: Closed, time: '2026-12-26T09:21:00Z'}
  - {message: 'runtime.config: containerd has no NVIDIA handler in /etc/containerd/config.toml, and no
      NVIDIA CDI spec in /etc/cdi or /var/run/cdi', reason: NoNvidiaRuntime, time: '2026-12-26T09:21:00Z'}
---
apiVersion: nodeward.io/v1alpha1
kind: NodeIncident
metadata:
  name: drifted-20261226-092101-f0ff
  labels: {nodeward.io/node: drifted, nodeward.io/open: 'true'}
spec: {driverVersion: 570.124.06, gpus: 4, node: drifted, nodeUID: 72b19987-14f9-4041-a0eb-d330688a3623,
  product: NVIDIA A100-SXM4-80GB, serial: SIM-0001, started: '2026-12-26T09:21:01Z'}
status:
  check: gpu.driver
  message: the NVIDIA library is 580.65.06, but the loaded kernel module is 570.124.06
  phase: Open
  pools: [gpu]
  reason: DriverMismatch
  timeline:
  - {message: it takes no new pods, reason: Closed, time: '2026-12-26T09:21:01Z'}
  - {message: 'gpu.driver: the NVIDIA library is 580.65.06, but the loaded kernel module is 570.124.06',
    reason: DriverMismatch, time: '2026-12-26T09:21:01Z'}
  - {message: no pod is left to evict, reason: Emptied, time: '2026-12-26T09:21:04Z'}
  - {message: it takes no new pods, reason: Closed, time: '2026-12-26T09:21:36Z'}
---
apiVersion: nodeward.io/v1alpha1
kind: NodeIncident
metadata:
  name: rebooting-20261226-092110-413a
  labels: {nodeward.io/node: rebooting, nodeward.io/open: 'true'}
spec: {driverVersion: 570.124.06, gpus: 4, node: rebooting, nodeUID: 044170a9-7602-45bc-bc8a-bdb0fa9e26de,
  product: NVIDIA A100-SXM4-80GB, serial: SIM-0001, started: '2026-12-26T09:21:10Z'}
status:
  check: gpu.driver
  message: the NVIDIA library is 580.65.06, but the loaded kernel module is 570.124.06
  phase: Repairing
  pools: [training]
  reason: DriverMismatch
  repairs:
  - {id: repair-399fe56d0d03f02f, remedy: Reboot, result: Running, started: '2026-12-26T09:21:13Z'}
  timeline:
  - {message: it takes no new pods, reason: Closed, time: '2026-12-26T09:21:10Z'}
  - {message: 'gpu.driver: the NVIDIA library is 580.65.06, but the loaded kernel module is 570.124.06',
    reason: DriverMismatch, time: '2026-12-26T09:21:10Z'}
  - {message: Reboot is requested, reason: Repairing, time: '2026-12-26T09:21:13Z'}
---
apiVersion: nodeward.io/v1alpha1
kind: NodeIncident
metadata:
  name: repaired-20261226-092110-a6a1
  labels: {nodeward.io/node: repaired}
spec: {driverVersion: 570.124.06, gpus: 4, node: repaired, nodeUID: 93413513-c39d-4776-9363-2dd5f355bf40,
  product: NVIDIA A100-SXM4-80GB, serial: SIM-0001, started: '2026-12-26T09:21:10Z'}
status:
  burnIns:
  - {ended: '2026-12-26T09:21:15Z', result: Passed, score: 100, started: '2026-12-26T09:21:13Z', template: stress}
  check: gpu.health
  devices:
  - {address: '0000:2f:00.0', product: NVIDIA A100-SXM4-80GB, serial: '1654923000047', uuid: GPU-06d8d18d-d5ed-55b5-9852-715763ad1f2f}
  ended: '2026-12-26T09:21:15Z'
  ending: Reopened
  evicted: 1
  kernelLines: ['NVRM: Xid (PCI:0000:2f:00): 119, pid=4242, name=python, Timeout waiting for RPC response
      from GSP!']
  lasted: 5s
  message: the kernel logged XID 119 (GSP firmware timed out) for 0000:2f:00.0 at 2026-12-26T09:21:09Z
  phase: Resolved
  pods:
  - {by: Drain, name: job, namespace: default, time: '2026-12-26T09:21:10Z', uid: a2321d22-d23b-4bbb-b20b-312fcefcc137}
  pools: [training]
  reason: FatalXid
  repairs:
  - {ended: '2026-12-26T09:21:13Z', id: repair-eb6c3a8a3acfbea2, message: 'reset 0000:2f:00.0', remedy: ResetGPU,
    result: Succeeded, started: '2026-12-26T09:21:11Z'}
  timeline:
  - {message: it takes no new pods, reason: Closed, time: '2026-12-26T09:21:10Z'}
  - {message: 'gpu.health: the kernel logged XID 119 (GSP firmware timed out) for 0000:2f:00.0 at 2026-12-26T09:21:09Z',
    reason: FatalXid, time: '2026-12-26T09:21:10Z'}
  - {message: the pods that ResetGPU would harm go, reason: Emptying, time: '2026-12-26T09:21:10Z'}
  - {message: ResetGPU is requested, reason: Repairing, time: '2026-12-26T09:21:11Z'}
  - {message: its checks show if ResetGPU helped, reason: Checking, time: '2026-12-26T09:21:13Z'}
  - {message: the burn-in stress runs, reason: Testing, time: '2026-12-26T09:21:13Z'}
  - {message: it is back in service, reason: Reopened, time: '2026-12-26T09:21:15Z'}
---
apiVersion: nodeward.io/v1alpha1
kind: NodeIncident
metadata:
  name: retired-20261226-092109-69bb
  labels: {nodeward.io/node: retired, nodeward.io/open: 'true'}
spec: {driverVersion: 570.124.06, gpus: 4, node: retired, nodeUID: f8f8327d-b424-46fe-a69c-4e5aab496017,
  product: NVIDIA A100-SXM4-80GB, serial: SIM-0001, started: '2026-12-26T09:21:09Z'}
status:
  check: gpu.health
  devices:
  - {address: '0000:2f:00.0', product: NVIDIA A100-SXM4-80GB, serial: '1654923000047', uuid: GPU-06d8d18d-d5ed-55b5-9852-715763ad1f2f}
  kernelLines: ['NVRM: Xid (PCI:0000:2f:00): 119, pid=4242, name=python, Timeout waiting for RPC response
      from GSP!']
  message: the kernel logged XID 119 (GSP firmware timed out) for 0000:2f:00.0 at 2026-12-26T09:21:09Z
  phase: Retired
  pools: [training]
  reason: FatalXid
  repairs:
  - {ended: '2026-12-26T09:21:12Z', id: repair-da395e1c55a56686, message: 'reset 0000:2f:00.0', remedy: ResetGPU,
    result: Succeeded, started: '2026-12-26T09:21:10Z'}
  - {ended: '2026-12-26T09:21:13Z', id: repair-847373d4be7605a8, message: the node has rebooted, remedy: Reboot,
    result: Succeeded, started: '2026-12-26T09:21:12Z'}
  timeline:
  - {message: it takes no new pods, reason: Closed, time: '2026-12-26T09:21:09Z'}
  - {message: 'gpu.health: the kernel logged XID 119 (GSP firmware timed out) for 0000:2f:00.0 at 2026-12-26T09:21:09Z',
    reason: FatalXid, time: '2026-12-26T09:21:09Z'}
  - {message: the pods that ResetGPU would harm go, reason: Emptying, time: '2026-12-26T09:21:09Z'}
  - {message: ResetGPU is requested, reason: Repairing, time: '2026-12-26T09:21:10Z'}
  - {message: its checks show if ResetGPU helped, reason: Checking, time: '2026-12-26T09:21:12Z'}
  - {message: Reboot is requested, reason: Repairing, time: '2026-12-26T09:21:12Z'}
  - {message: its checks show if Reboot helped, reason: Checking, time: '2026-12-26T09:21:13Z'}
  - {message: 'it still fails after ResetGPU, Reboot', reason: Retired, time: '2026-12-26T09:21:36Z'}
---
apiVersion: nodeward.io/v1alpha1
kind: NodeIncident
metadata:
  name: suspect-20261226-092136-2bb6
  labels: {nodeward.io/node: suspect, nodeward.io/open: 'true'}
spec: {driverVersion: 570.124.06, gpus: 4, node: suspect, nodeUID: 7555b214-336d-426f-854e-7ea2b5006ec9,
  product: NVIDIA A100-SXM4-80GB, serial: SIM-0001, started: '2026-12-26T09:21:36Z'}
status:
  check: gpu.driver
  message: the NVIDIA library is 580.65.06, but the loaded kernel module is 570.124.06
  phase: Open
  pools: [gpu]
  reason: DriverMismatch
  timeline:
  - {message: it takes no new pods, reason: Closed, time: '2026-12-26T09:21:36Z'}
  - {message: 'gpu.driver: the NVIDIA library is 580.65.06, but the loaded kernel module is 570.124.06',
    reason: DriverMismatch, time: '2026-12-26T09:21:36Z'}
