apiVersion: nodeward.io/v1alpha1
kind: NodeIncident
metadata:
  name: adopted-20270102-153211-74d3
  labels: {nodeward.io/node: adopted, nodeward.io/open: 'true'}
spec: {driverVersion: 570.124.06, gpus: 4, node: adopted, nodeUID: ed3e1054-4aa1-42f6-b532-0632239dcec0,
  product: NVIDIA A100-SXM4-80GB, serial: SIM-0001, started: '2027-01-02T15:32:11Z'}
status:
  check: runtime.config
  message: containerd has no NVIDIA handler in /etc/containerd/config.toml, and no NVIDIA CDI spec in
    /etc/cdi or /var/run/cdi
  phase: Open
  pools: [gpu]
  reason: NoNvidiaRuntime
  timeline:
  - {message: it takes no new pods, reason: Closed, time: '2027-01-02T15:32:11Z'}
  - {message: 'runtime.config: containerd has no NVIDIA handler in /etc/containerd/config.toml, and no
      NVIDIA CDI spec in /etc/cdi or /var/run/cdi', reason: NoNvidiaRuntime, time: '2027-01-02T15:32:11Z'}
  - {message: 'nothing is evicted, as this node has never passed runtime.config; fix it, or allow eviction
      ("nodeward accept pool/gpu")', reason: NeverPassed, time: '2027-01-02T15:32:11Z'}
---
apiVersion: nodeward.io/v1alpha1
kind: NodeIncident
metadata:
  name: drifted-20270102-153212-91ef
  labels: {nodeward.io/node: drifted, nodeward.io/open: 'true'}
spec: {driverVersion: 570.124.06, gpus: 4, node: drifted, nodeUID: 7fe30398-bff4-4ece-ab12-acae61ee6135,
  product: NVIDIA A100-SXM4-80GB, serial: SIM-0001, started: '2027-01-02T15:32:12Z'}
status:
  check: gpu.driver
  message: the NVIDIA library is 580.65.06, but the loaded kernel module is 570.124.06
  phase: Open
  pools: [gpu]
  reason: DriverMismatch
  timeline:
  - {message: it takes no new pods, reason: Closed, time: '2027-01-02T15:32:12Z'}
  - {message: 'gpu.driver: the NVIDIA library is 580.65.06, but the loaded kernel module is 570.124.06',
    reason: DriverMismatch, time: '2027-01-02T15:32:12Z'}
  - {message: 'unless the check passes by 2027-01-02T15:32:14Z, it drifts: its pods are evicted, and unharmed
      jobs finish first', reason: DriftTimer, time: '2027-01-02T15:32:12Z'}
  - {message: the action of pool gpu is Evict, reason: Drifted, time: '2027-01-02T15:32:14Z'}
  - {message: 'it takes no new pods until it passes, and needs a person ("nodeward explain drifted")',
    reason: Fix, time: '2027-01-02T15:32:14Z'}
  - {message: 'nothing is evicted, repaired or retired while evictions are paused ("kubectl -n nodeward-system
      edit configmap nodeward-limits")', reason: Paused, time: '2027-01-02T15:32:41Z'}
---
apiVersion: nodeward.io/v1alpha1
kind: NodeIncident
metadata:
  name: held-20270102-153243-349e
  labels: {nodeward.io/node: held, nodeward.io/open: 'true'}
spec: {driverVersion: 535.104.05, gpus: 4, node: held, nodeUID: 46bd6ceb-270f-4218-9000-80cd58f0f06e,
  product: Tesla T4, started: '2027-01-02T15:32:43Z'}
status:
  message: it is held
  note: cabling
  phase: Open
  pools: [planned]
  reason: Hold
  timeline:
  - {message: it takes no new pods, reason: Closed, time: '2027-01-02T15:32:43Z'}
  - {message: 'it is held (cabling), so nothing is evicted, repaired or retired ("nodeward release held")',
    reason: Held, time: '2027-01-02T15:32:43Z'}
---
apiVersion: nodeward.io/v1alpha1
kind: NodeIncident
metadata:
  name: rebooting-20270102-153216-3ae0
  labels: {nodeward.io/node: rebooting, nodeward.io/open: 'true'}
spec: {driverVersion: 570.124.06, gpus: 4, node: rebooting, nodeUID: 8005af67-d629-4dbd-8e47-be19b7b530b4,
  product: NVIDIA A100-SXM4-80GB, serial: SIM-0001, started: '2027-01-02T15:32:16Z'}
status:
  check: gpu.driver
  message: the NVIDIA library is 580.65.06, but the loaded kernel module is 570.124.06
  phase: Repairing
  pools: [training]
  reason: DriverMismatch
  repairs:
  - {id: repair-10809c798a7b9d42, remedy: Reboot, result: Running, started: '2027-01-02T15:32:17Z'}
  timeline:
  - {message: it takes no new pods, reason: Closed, time: '2027-01-02T15:32:16Z'}
  - {message: 'gpu.driver: the NVIDIA library is 580.65.06, but the loaded kernel module is 570.124.06',
    reason: DriverMismatch, time: '2027-01-02T15:32:16Z'}
  - {message: 'unless the check passes by 2027-01-02T15:32:17Z, it drifts: its pods are evicted, and unharmed
      jobs finish first', reason: DriftTimer, time: '2027-01-02T15:32:16Z'}
  - {message: it waits for a free slot under pool training's onDrift.maxConcurrent, reason: DrainSlot,
    time: '2027-01-02T15:32:17Z'}
  - {message: the action of pool training is Evict, reason: Drifted, time: '2027-01-02T15:32:17Z'}
  - {message: Reboot is requested, reason: RemedyRequested, time: '2027-01-02T15:32:17Z'}
  - {message: Reboot is under way, reason: RemedyRunning, time: '2027-01-02T15:32:17Z'}
---
apiVersion: nodeward.io/v1alpha1
kind: NodeIncident
metadata:
  name: repaired-20270102-153215-b913
  labels: {nodeward.io/node: repaired}
spec: {driverVersion: 570.124.06, gpus: 4, node: repaired, nodeUID: 149a8ad6-ae72-4cc0-b71a-794d43315c55,
  product: NVIDIA A100-SXM4-80GB, serial: SIM-0001, started: '2027-01-02T15:32:15Z'}
status:
  burnIns:
  - {ended: '2027-01-02T15:32:18Z', result: Passed, score: 100, started: '2027-01-02T15:32:18Z', template: stress}
  check: gpu.health
  devices:
  - {address: '0000:2f:00.0', product: NVIDIA A100-SXM4-80GB, serial: '1654923000047', uuid: GPU-06d8d18d-d5ed-55b5-9852-715763ad1f2f}
  ended: '2027-01-02T15:32:18Z'
  ending: Reopened
  evicted: 1
  kernelLines: ['NVRM: Xid (PCI:0000:2f:00): 119, pid=4242, name=python, Timeout waiting for RPC response
      from GSP!']
  lasted: 3s
  message: the kernel logged XID 119 (GSP firmware timed out) for 0000:2f:00.0 at 2027-01-02T15:32:15Z
  phase: Resolved
  pods:
  - {by: NoExecute, gpus: 1, lostSeconds: 1, name: job, namespace: default, time: '2027-01-02T15:32:16Z',
    uid: 667ebe65-f143-4faa-9020-16ff6571830d}
  pools: [training]
  reason: FatalXid
  repairs:
  - {ended: '2027-01-02T15:32:18Z', id: repair-48410dc8e67469ad, message: 'reset 0000:2f:00.0', remedy: ResetGPU,
    result: Succeeded, started: '2027-01-02T15:32:17Z'}
  timeline:
  - {message: it takes no new pods, reason: Closed, time: '2027-01-02T15:32:15Z'}
  - {message: 'gpu.health: the kernel logged XID 119 (GSP firmware timed out) for 0000:2f:00.0 at 2027-01-02T15:32:15Z',
    reason: FatalXid, time: '2027-01-02T15:32:15Z'}
  - {message: 'unless the check passes by 2027-01-02T15:32:16Z, it drifts: its pods are evicted, and unharmed
      jobs finish first', reason: DriftTimer, time: '2027-01-02T15:32:15Z'}
  - {message: the action of pool training is Evict, reason: Drifted, time: '2027-01-02T15:32:16Z'}
  - {message: it waits for pod default/job to go before ResetGPU, reason: PodsLeaving, time: '2027-01-02T15:32:16Z'}
  - {message: ResetGPU is requested, reason: RemedyRequested, time: '2027-01-02T15:32:17Z'}
  - {message: ResetGPU is under way, reason: RemedyRunning, time: '2027-01-02T15:32:17Z'}
  - {message: it stays closed until it has passed the burn-in stress, reason: Testing, time: '2027-01-02T15:32:18Z'}
  - {message: it is back in service, reason: Reopened, time: '2027-01-02T15:32:18Z'}
---
apiVersion: nodeward.io/v1alpha1
kind: NodeIncident
metadata:
  name: retired-20270102-153215-d132
  labels: {nodeward.io/node: retired, nodeward.io/open: 'true'}
spec: {driverVersion: 570.124.06, gpus: 4, node: retired, nodeUID: f23d42c7-5506-40d8-b667-bcc8d835b32c,
  product: NVIDIA A100-SXM4-80GB, serial: SIM-0001, started: '2027-01-02T15:32:15Z'}
status:
  check: gpu.health
  devices:
  - {address: '0000:2f:00.0', product: NVIDIA A100-SXM4-80GB, serial: '1654923000047', uuid: GPU-06d8d18d-d5ed-55b5-9852-715763ad1f2f}
  kernelLines: ['NVRM: Xid (PCI:0000:2f:00): 119, pid=4242, name=python, Timeout waiting for RPC response
      from GSP!']
  message: the kernel logged XID 119 (GSP firmware timed out) for 0000:2f:00.0 at 2027-01-02T15:32:15Z
  phase: Retired
  pools: [training]
  reason: FatalXid
  repairs:
  - {ended: '2027-01-02T15:32:18Z', id: repair-701771e4ff719d0e, message: 'reset 0000:2f:00.0', remedy: ResetGPU,
    result: Succeeded, started: '2027-01-02T15:32:17Z'}
  - {ended: '2027-01-02T15:32:19Z', id: repair-a05c2b15f6fe898a, message: the node has rebooted, remedy: Reboot,
    result: Succeeded, started: '2027-01-02T15:32:19Z'}
  serialsBefore: ['1654923000023', '1654923000031', '1654923000039', '1654923000047']
  timeline:
  - {message: it takes no new pods, reason: Closed, time: '2027-01-02T15:32:15Z'}
  - {message: 'gpu.health: the kernel logged XID 119 (GSP firmware timed out) for 0000:2f:00.0 at 2027-01-02T15:32:15Z',
    reason: FatalXid, time: '2027-01-02T15:32:15Z'}
  - {message: 'unless the check passes by 2027-01-02T15:32:16Z, it drifts: its pods are evicted, and unharmed
      jobs finish first', reason: DriftTimer, time: '2027-01-02T15:32:15Z'}
  - {message: it waits for a free slot under pool training's onDrift.maxConcurrent, reason: DrainSlot,
    time: '2027-01-02T15:32:16Z'}
  - {message: the action of pool training is Evict, reason: Drifted, time: '2027-01-02T15:32:17Z'}
  - {message: ResetGPU is requested, reason: RemedyRequested, time: '2027-01-02T15:32:17Z'}
  - {message: ResetGPU is under way, reason: RemedyRunning, time: '2027-01-02T15:32:17Z'}
  - {message: 'gpu.health: the kernel logged XID 119 (GSP firmware timed out) for 0000:2f:00.0 at 2027-01-02T15:32:18Z',
    reason: FatalXid, time: '2027-01-02T15:32:18Z'}
  - {message: 'unless the check passes by 2027-01-02T15:32:19Z, it drifts: its pods are evicted, and unharmed
      jobs finish first', reason: DriftTimer, time: '2027-01-02T15:32:18Z'}
  - {message: the action of pool training is Evict, reason: Drifted, time: '2027-01-02T15:32:19Z'}
  - {message: Reboot is requested, reason: RemedyRequested, time: '2027-01-02T15:32:19Z'}
  - {message: Reboot is under way, reason: RemedyRunning, time: '2027-01-02T15:32:19Z'}
  - {message: 'it stays closed, and nothing is evicted without evidence', reason: Evidence, time: '2027-01-02T15:32:19Z'}
  - {message: 'unless the check passes by 2027-01-02T15:32:41Z, it drifts: its pods are evicted, and unharmed
      jobs finish first', reason: DriftTimer, time: '2027-01-02T15:32:20Z'}
  - {message: the action of pool training is Evict, reason: Drifted, time: '2027-01-02T15:32:41Z'}
  - {message: 'it still fails, and no step is left: ResetGPU did not help; Reboot did not help', reason: Retired,
    time: '2027-01-02T15:32:41Z'}
---
apiVersion: nodeward.io/v1alpha1
kind: NodeIncident
metadata:
  name: returned-20270102-153243-627e
  labels: {nodeward.io/node: returned, nodeward.io/open: 'true'}
spec: {driverVersion: 535.104.05, gpus: 4, node: returned, nodeUID: fc383367-31e1-46a7-ab01-e44a13434afa,
  product: Tesla T4, started: '2027-01-02T15:32:43Z'}
status:
  message: it is retired by hand
  note: RMA
  phase: Retired
  pools: [planned]
  reason: ManualRetirement
  timeline:
  - {message: it takes no new pods, reason: Closed, time: '2027-01-02T15:32:43Z'}
  - {message: it is empty and safe to power off; release it afterwards ("nodeward release returned"),
    reason: Emptied, time: '2027-01-02T15:32:43Z'}
---
apiVersion: nodeward.io/v1alpha1
kind: NodeIncident
metadata:
  name: suspect-20270102-153241-0ba5
  labels: {nodeward.io/node: suspect, nodeward.io/open: 'true'}
spec: {driverVersion: 570.124.06, gpus: 4, node: suspect, nodeUID: 777dea54-8f7b-41a0-b398-254c0ef6f3f9,
  product: NVIDIA A100-SXM4-80GB, serial: SIM-0001, started: '2027-01-02T15:32:41Z'}
status:
  check: gpu.driver
  message: the NVIDIA library is 580.65.06, but the loaded kernel module is 570.124.06
  phase: Open
  pools: [gpu]
  reason: DriverMismatch
  timeline:
  - {message: it takes no new pods, reason: Closed, time: '2027-01-02T15:32:41Z'}
  - {message: 'gpu.driver: the NVIDIA library is 580.65.06, but the loaded kernel module is 570.124.06',
    reason: DriverMismatch, time: '2027-01-02T15:32:41Z'}
  - {message: 'nothing is evicted, repaired or retired while evictions are paused ("kubectl -n nodeward-system
      edit configmap nodeward-limits")', reason: Paused, time: '2027-01-02T15:32:41Z'}
---
apiVersion: nodeward.io/v1alpha1
kind: NodeIncident
metadata:
  name: waived-20270102-153242-6d1f
  labels: {nodeward.io/node: waived}
spec: {driverVersion: 535.104.05, gpus: 4, node: waived, nodeUID: b2b1e89d-91df-4c88-8fd3-a331654f4e9c,
  product: Tesla T4, started: '2027-01-02T15:32:42Z'}
status:
  check: gpu.driver
  ended: '2027-01-02T15:32:42Z'
  ending: Reopened
  lasted: 0s
  message: gpu.driver broke
  phase: Resolved
  pools: [planned]
  reason: Broken
  timeline:
  - {message: it takes no new pods, reason: Closed, time: '2027-01-02T15:32:42Z'}
  - {message: 'gpu.driver: gpu.driver broke', reason: Broken, time: '2027-01-02T15:32:42Z'}
  - {message: 'nothing is evicted, repaired or retired while evictions are paused ("kubectl -n nodeward-system
      edit configmap nodeward-limits")', reason: Paused, time: '2027-01-02T15:32:42Z'}
  - {message: 'gpu.driver, until 2028-01-02T15:32:42Z: known', reason: Waived, time: '2027-01-02T15:32:42Z'}
  - {message: it is back in service, reason: Reopened, time: '2027-01-02T15:32:42Z'}
