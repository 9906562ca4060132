metadata:
  name: adopted
  uid: ed3e1054-4aa1-42f6-b532-0632239dcec0
  labels: {example.com/needs-driver: 'true', hardware: gpu, kubernetes.io/arch: amd64, kubernetes.io/hostname: adopted,
    kubernetes.io/os: linux}
  annotations: {node.alpha.kubernetes.io/ttl: '0', nodeward.io/state: '{"version":2,"node":"ed3e1054-4aa1-42f6-b532-0632239dcec0","phase":"Closed","since":1798903931,"wait":{"reason":"NeverPassed","pool":"gpu","detail":"runtime.config","since":1798903931},"pools":{"gpu":{"state":"Suspect","since":1798903931,"retain":true,"joined":1798903931}},"labels":{"example.com/needs-driver":{"value":"true","pools":["gpu"]},"hardware":{"value":"gpu","pools":["gpu"],"before":"gpu"}},"taints":{"dedicated:NoSchedule":{"value":"gpu","pools":["gpu"]},"nodeward.io/unready:NoSchedule":{"value":"","pools":["gpu"]}},"proof":{"passed":["disk.health","gpu.devices","gpu.driver","gpu.health","host.memory","host.pcie","require:7b0287bb"],"gpus":4,"boot":"f1525bcd-7498-4b39-a1ec-19e62f8cb563","serials":"1654923000023
      1654923000031 1654923000039 1654923000047"},"faults":{"runtime.config":{"harm":"Starts","reason":"NoNvidiaRuntime","run":"18f6fd9850524d86"}},"episode":1798903931}'}
spec:
  taints:
  - {key: dedicated, value: gpu, effect: NoSchedule}
  - {key: nodeward.io/unready, effect: NoSchedule}
status:
  nodeInfo: {bootID: f1525bcd-7498-4b39-a1ec-19e62f8cb563}
---
metadata:
  name: drifted
  uid: 7fe30398-bff4-4ece-ab12-acae61ee6135
  labels: {example.com/needs-driver: 'true', kubernetes.io/arch: amd64, kubernetes.io/hostname: drifted,
    kubernetes.io/os: linux}
  annotations: {node.alpha.kubernetes.io/ttl: '0', nodeward.io/state: '{"version":2,"node":"7fe30398-bff4-4ece-ab12-acae61ee6135","phase":"Closed","since":1798903932,"wait":{"reason":"Paused","since":1798903961},"pools":{"gpu":{"state":"Drifted","since":1798903934,"retain":true}},"labels":{"example.com/gpu-memory":{"value":"81920","pools":["gpu"],"withdrawn":true},"example.com/gpu-model":{"value":"NVIDIA-A100-SXM4-80GB","pools":["gpu"],"withdrawn":true},"example.com/needs-driver":{"value":"true","pools":["gpu"]},"hardware":{"value":"gpu","pools":["gpu"],"withdrawn":true}},"taints":{"dedicated:NoSchedule":{"value":"gpu","pools":["gpu"]},"nodeward.io/unready:NoSchedule":{"value":"","pools":["gpu"]}},"proof":{"passed":["disk.health","gpu.devices","gpu.driver","gpu.health","host.memory","host.pcie","require:7b0287bb","runtime.config","runtime.live"],"gpus":4,"boot":"db82abe7-8d69-4791-8df0-28815340baf7","serials":"1654923000023
      1654923000031 1654923000039 1654923000047"},"faults":{"gpu.driver":{"harm":"Starts","reason":"DriverMismatch","run":"18f6fd9890ab8a08","proven":true,"since":1798903933,"lasted":true}},"flaps":1,"episode":1798903932}'}
spec:
  taints:
  - {key: dedicated, value: gpu, effect: NoSchedule}
  - {key: nodeward.io/unready, effect: NoSchedule}
status:
  nodeInfo: {bootID: db82abe7-8d69-4791-8df0-28815340baf7}
---
metadata:
  name: held
  uid: 46bd6ceb-270f-4218-9000-80cd58f0f06e
  labels: {example.com/spare: planned, hardware: gpu, kubernetes.io/arch: amd64, kubernetes.io/hostname: held,
    kubernetes.io/os: linux}
  annotations: {node.alpha.kubernetes.io/ttl: '0', nodeward.io/hold: 'true', nodeward.io/hold-reason: cabling,
    nodeward.io/state: '{"version":2,"node":"46bd6ceb-270f-4218-9000-80cd58f0f06e","phase":"Closed","since":1798903963,"wait":{"reason":"Held","detail":"cabling","since":1798903963},"pools":{"planned":{"state":"Ready","since":1798903961}},"labels":{"hardware":{"value":"gpu","pools":["planned"]}},"taints":{"dedicated:NoSchedule":{"value":"gpu","pools":["planned"]},"nodeward.io/unready:NoSchedule":{"value":"","pools":["(hold)"]}},"proof":{"passed":["disk.health","gpu.devices","gpu.driver","gpu.health","host.memory","host.pcie","runtime.config","runtime.live"],"gpus":4,"boot":"boot-1"},"episode":1798903963,"planned":true}'}
spec:
  taints:
  - {key: dedicated, value: gpu, effect: NoSchedule}
  - {key: nodeward.io/unready, effect: NoSchedule}
status:
  nodeInfo: {bootID: boot-1}
---
metadata:
  name: in-line
  uid: 83fff6fb-3823-4bca-94d0-53e290c9d300
  labels: {example.com/spare: planned, hardware: gpu, kubernetes.io/arch: amd64, kubernetes.io/hostname: in-line,
    kubernetes.io/os: linux}
  annotations: {node.alpha.kubernetes.io/ttl: '0', nodeward.io/state: '{"version":2,"node":"83fff6fb-3823-4bca-94d0-53e290c9d300","since":1798903961,"wait":{"reason":"Paused","since":1798903964},"pools":{"planned":{"state":"Ready","since":1798903961}},"labels":{"hardware":{"value":"gpu","pools":["planned"]}},"taints":{"dedicated:NoSchedule":{"value":"gpu","pools":["planned"]}},"proof":{"passed":["disk.health","gpu.devices","gpu.driver","gpu.health","host.memory","host.pcie","runtime.config","runtime.live"],"gpus":4,"boot":"boot-1"},"repair":{"pool":"planned","since":1798903965,"boot":"boot-1","remedy":"Reboot","manual":true,"reason":"kernel","heedsCordon":true},"rollout":1798903964}'}
spec:
  taints:
  - {key: dedicated, value: gpu, effect: NoSchedule}
status:
  nodeInfo: {bootID: boot-1}
---
metadata:
  name: pending
  uid: 7e0f6a57-e0b5-4ebf-9686-e3e38a0d819b
  labels: {example.com/needs-driver: 'true', kubernetes.io/arch: amd64, kubernetes.io/hostname: pending,
    kubernetes.io/os: linux}
  annotations: {node.alpha.kubernetes.io/ttl: '0', nodeward.io/state: '{"version":2,"node":"7e0f6a57-e0b5-4ebf-9686-e3e38a0d819b","phase":"Testing","since":1798903931,"wait":{"reason":"Admission","since":1798903931},"pools":{"gpu":{"state":"Pending","since":1798903931,"retain":true}},"labels":{"example.com/needs-driver":{"value":"true","pools":["gpu"]}},"taints":{"dedicated:NoSchedule":{"value":"gpu","pools":["gpu"]}}}'}
spec:
  taints:
  - {key: example.com/unverified, effect: NoSchedule}
  - {key: dedicated, value: gpu, effect: NoSchedule}
status:
  nodeInfo: {bootID: boot-1}
---
metadata:
  name: ready
  uid: 07363a92-23ae-4be8-856c-139572c92e57
  labels: {example.com/gpu-memory: '81920', example.com/gpu-model: NVIDIA-A100-SXM4-80GB, example.com/needs-driver: 'true',
    hardware: gpu, kubernetes.io/arch: amd64, kubernetes.io/hostname: ready, kubernetes.io/os: linux}
  annotations: {node.alpha.kubernetes.io/ttl: '0', nodeward.io/state: '{"version":2,"node":"07363a92-23ae-4be8-856c-139572c92e57","since":1798903931,"pools":{"gpu":{"state":"Ready","since":1798903931,"retain":true}},"labels":{"example.com/gpu-memory":{"value":"81920","pools":["gpu"]},"example.com/gpu-model":{"value":"NVIDIA-A100-SXM4-80GB","pools":["gpu"]},"example.com/needs-driver":{"value":"true","pools":["gpu"]},"hardware":{"value":"gpu","pools":["gpu"]}},"taints":{"dedicated:NoSchedule":{"value":"gpu","pools":["gpu"]}},"proof":{"passed":["disk.health","gpu.devices","gpu.driver","gpu.health","host.memory","host.pcie","require:7b0287bb","runtime.config","runtime.live"],"gpus":4,"boot":"4cf6adf6-0e28-46ba-8512-1e75c4d627ce","serials":"1654923000023
      1654923000031 1654923000039 1654923000047"}}'}
spec:
  taints:
  - {key: dedicated, value: gpu, effect: NoSchedule}
status:
  nodeInfo: {bootID: 4cf6adf6-0e28-46ba-8512-1e75c4d627ce}
---
metadata:
  name: rebooting
  uid: 8005af67-d629-4dbd-8e47-be19b7b530b4
  labels: {example.com/spare: training, kubernetes.io/arch: amd64, kubernetes.io/hostname: rebooting,
    kubernetes.io/os: linux}
  annotations: {cluster-autoscaler.kubernetes.io/scale-down-disabled: 'true', karpenter.sh/do-not-disrupt: 'true',
    node.alpha.kubernetes.io/ttl: '0', nodeward.io/state: '{"version":2,"node":"8005af67-d629-4dbd-8e47-be19b7b530b4","phase":"Repairing","since":1798903937,"wait":{"reason":"RemedyRunning","until":1798905757,"then":"Reboot","since":1798903937},"pools":{"training":{"state":"Drifted","since":1798903937,"exclusive":true}},"labels":{"hardware":{"value":"gpu","pools":["training"],"withdrawn":true}},"taints":{"dedicated:NoSchedule":{"value":"gpu","pools":["training"]},"nodeward.io/unready:NoSchedule":{"value":"","pools":["(repair)","training"]}},"annotations":["cluster-autoscaler.kubernetes.io/scale-down-disabled","karpenter.sh/do-not-disrupt"],"proof":{"passed":["disk.health","gpu.devices","gpu.driver","gpu.health","gpu.links","gpu.throttling","host.memory","host.pcie","runtime.config","runtime.live"],"gpus":4,"boot":"c14ce5d5-df2d-4775-8c70-8f902d24e900","links":{"gpu.nvlinks":48,"gpu.pcieLanes":64},"serials":"1654923000023
      1654923000031 1654923000039 1654923000047"},"faults":{"gpu.driver":{"harm":"Starts","reason":"DriverMismatch","run":"18f6fd99502f6d3e","proven":true,"since":1798903937,"lasted":true}},"flaps":1,"episode":1798903936,"repair":{"pool":"training","since":1798903936,"boot":"c14ce5d5-df2d-4775-8c70-8f902d24e900","remedy":"Reboot","slot":"Repair","request":{"id":"repair-10809c798a7b9d42","since":1798903937,"faults":{"gpu.driver":"DriverMismatch"},"withdrawn":true}},"burnIn":{"state":"Passed","template":"stress","since":1798903935,"boot":"c14ce5d5-df2d-4775-8c70-8f902d24e900","score":100.0,"model":"NVIDIA
      A100-SXM4-80GB","began":1798903935},"tests":[{"state":"Passed","template":"stress","since":1798903935,"score":100.0,"model":"NVIDIA
      A100-SXM4-80GB","began":1798903935}]}'}
spec:
  taints:
  - {key: dedicated, value: gpu, effect: NoSchedule}
  - {key: nodeward.io/unready, effect: NoSchedule}
status:
  nodeInfo: {bootID: c14ce5d5-df2d-4775-8c70-8f902d24e900}
---
metadata:
  name: refused
  uid: 254162f4-cda7-4f5f-8f0f-d4918427d100
  labels: {example.com/needs-driver: 'true', kubernetes.io/arch: amd64, kubernetes.io/hostname: refused,
    kubernetes.io/os: linux}
  annotations: {node.alpha.kubernetes.io/ttl: '0', nodeward.io/state: '{"version":2,"node":"254162f4-cda7-4f5f-8f0f-d4918427d100","phase":"Testing","since":1798903931,"wait":{"reason":"Admission","since":1798903931},"pools":{"gpu":{"state":"Refused","since":1798903931,"retain":true}},"labels":{"example.com/needs-driver":{"value":"true","pools":["gpu"]}},"taints":{"dedicated:NoSchedule":{"value":"gpu","pools":["gpu"]}}}'}
spec:
  taints:
  - {key: dedicated, value: gpu, effect: NoSchedule}
status:
  nodeInfo: {bootID: 5c373f21-84c2-4dcf-ac96-c1e9771c15a6}
---
metadata:
  name: repaired
  uid: 149a8ad6-ae72-4cc0-b71a-794d43315c55
  labels: {example.com/spare: training, hardware: gpu, kubernetes.io/arch: amd64, kubernetes.io/hostname: repaired,
    kubernetes.io/os: linux}
  annotations: {node.alpha.kubernetes.io/ttl: '0', nodeward.io/state: '{"version":2,"node":"149a8ad6-ae72-4cc0-b71a-794d43315c55","since":1798903938,"pools":{"training":{"state":"Ready","since":1798903938,"exclusive":true}},"labels":{"hardware":{"value":"gpu","pools":["training"]}},"taints":{"dedicated:NoSchedule":{"value":"gpu","pools":["training"]}},"proof":{"passed":["disk.health","gpu.devices","gpu.driver","gpu.health","gpu.links","gpu.throttling","host.memory","host.pcie","runtime.config","runtime.live"],"gpus":4,"boot":"52e5e40d-1e8a-4de1-8c0a-44cadf6f26e4","links":{"gpu.nvlinks":48,"gpu.pcieLanes":64},"serials":"1654923000023
      1654923000031 1654923000039 1654923000047"},"flaps":1,"attempts":[1798903938],"burnIn":{"state":"Passed","template":"stress","since":1798903938,"boot":"52e5e40d-1e8a-4de1-8c0a-44cadf6f26e4","score":100.0,"proven":true,"model":"NVIDIA
      A100-SXM4-80GB","began":1798903938},"tests":[{"state":"Passed","template":"stress","since":1798903935,"score":100.0,"model":"NVIDIA
      A100-SXM4-80GB","began":1798903935},{"state":"Passed","template":"stress","since":1798903938,"score":100.0,"model":"NVIDIA
      A100-SXM4-80GB","began":1798903938}]}'}
spec:
  taints:
  - {key: dedicated, value: gpu, effect: NoSchedule}
status:
  nodeInfo: {bootID: 52e5e40d-1e8a-4de1-8c0a-44cadf6f26e4}
---
metadata:
  name: retired
  uid: f23d42c7-5506-40d8-b667-bcc8d835b32c
  labels: {example.com/spare: training, kubernetes.io/arch: amd64, kubernetes.io/hostname: retired, kubernetes.io/os: linux}
  annotations: {node.alpha.kubernetes.io/ttl: '0', nodeward.io/state: '{"version":2,"node":"f23d42c7-5506-40d8-b667-bcc8d835b32c","phase":"Retired","since":1798903961,"wait":{"reason":"Retired","since":1798903961},"pools":{"training":{"state":"Drifted","since":1798903937,"exclusive":true}},"labels":{"hardware":{"value":"gpu","pools":["training"],"withdrawn":true}},"taints":{"dedicated:NoSchedule":{"value":"gpu","pools":["training"]},"nodeward.io/unready:NoSchedule":{"value":"","pools":["(repair)","training"]}},"proof":{"passed":["disk.health","gpu.devices","gpu.driver","gpu.health","gpu.links","gpu.throttling","host.memory","host.pcie","runtime.config","runtime.live"],"gpus":4,"boot":"dbc3c1d2-33e4-472f-84bd-2e51372b6bc8","links":{"gpu.nvlinks":48,"gpu.pcieLanes":64},"serials":"1654923000023
      1654923000031 1654923000039 1654923000047"},"faults":{"gpu.health":{"harm":"GPUs","reason":"FatalXid","run":"18f6fd99ca936516","proven":true,"since":1798903941,"lasted":true}},"flaps":2,"restarted":true,"episode":1798903935,"attempts":[1798903938,1798903939],"retired":"it
      still fails, and no step is left: ResetGPU did not help; Reboot did not help","burnIn":{"state":"Due","template":"stress","since":1798903939,"proven":true},"tests":[{"state":"Passed","template":"stress","since":1798903935,"score":100.0,"model":"NVIDIA
      A100-SXM4-80GB","began":1798903935}]}'}
spec:
  taints:
  - {key: dedicated, value: gpu, effect: NoSchedule}
  - {key: nodeward.io/unready, effect: NoSchedule}
status:
  nodeInfo: {bootID: dbc3c1d2-33e4-472f-84bd-2e51372b6bc8}
---
metadata:
  name: returned
  uid: fc383367-31e1-46a7-ab01-e44a13434afa
  labels: {example.com/spare: planned, hardware: gpu, kubernetes.io/arch: amd64, kubernetes.io/hostname: returned,
    kubernetes.io/os: linux}
  annotations: {node.alpha.kubernetes.io/ttl: '0', nodeward.io/state: '{"version":2,"node":"fc383367-31e1-46a7-ab01-e44a13434afa","phase":"Retired","since":1798903963,"wait":{"reason":"Emptied","since":1798903963},"pools":{"planned":{"state":"Ready","since":1798903961}},"labels":{"hardware":{"value":"gpu","pools":["planned"]}},"taints":{"dedicated:NoSchedule":{"value":"gpu","pools":["planned"]},"nodeward.io/unready:NoSchedule":{"value":"","pools":["(repair)"]}},"proof":{"passed":["disk.health","gpu.devices","gpu.driver","gpu.health","host.memory","host.pcie","runtime.config","runtime.live"],"gpus":4,"boot":"boot-1"},"episode":1798903963,"planned":true,"retired":"RMA","retiredByHand":true}'}
spec:
  taints:
  - {key: dedicated, value: gpu, effect: NoSchedule}
  - {key: nodeward.io/unready, effect: NoSchedule}
status:
  nodeInfo: {bootID: boot-1}
---
metadata:
  name: suspect
  uid: 777dea54-8f7b-41a0-b398-254c0ef6f3f9
  labels: {example.com/gpu-memory: '81920', example.com/gpu-model: NVIDIA-A100-SXM4-80GB, example.com/needs-driver: 'true',
    hardware: gpu, kubernetes.io/arch: amd64, kubernetes.io/hostname: suspect, kubernetes.io/os: linux}
  annotations: {node.alpha.kubernetes.io/ttl: '0', nodeward.io/state: '{"version":2,"node":"777dea54-8f7b-41a0-b398-254c0ef6f3f9","phase":"Closed","since":1798903961,"wait":{"reason":"Paused","since":1798903961},"pools":{"gpu":{"state":"Suspect","since":1798903961,"retain":true}},"labels":{"example.com/gpu-memory":{"value":"81920","pools":["gpu"]},"example.com/gpu-model":{"value":"NVIDIA-A100-SXM4-80GB","pools":["gpu"]},"example.com/needs-driver":{"value":"true","pools":["gpu"]},"hardware":{"value":"gpu","pools":["gpu"]}},"taints":{"dedicated:NoSchedule":{"value":"gpu","pools":["gpu"]},"nodeward.io/unready:NoSchedule":{"value":"","pools":["gpu"]}},"proof":{"passed":["disk.health","gpu.devices","gpu.driver","gpu.health","host.memory","host.pcie","require:7b0287bb","runtime.config","runtime.live"],"gpus":4,"boot":"54815773-d056-4377-aead-e34f43402557","serials":"1654923000023
      1654923000031 1654923000039 1654923000047"},"faults":{"gpu.driver":{"harm":"Starts","reason":"DriverMismatch","run":"18f6fd9f452e2d95","proven":true,"since":1798903962}},"flaps":1,"episode":1798903961}'}
spec:
  taints:
  - {key: dedicated, value: gpu, effect: NoSchedule}
  - {key: nodeward.io/unready, effect: NoSchedule}
status:
  nodeInfo: {bootID: 54815773-d056-4377-aead-e34f43402557}
---
metadata:
  name: waived
  uid: b2b1e89d-91df-4c88-8fd3-a331654f4e9c
  labels: {example.com/spare: planned, hardware: gpu, kubernetes.io/arch: amd64, kubernetes.io/hostname: waived,
    kubernetes.io/os: linux}
  annotations: {node.alpha.kubernetes.io/ttl: '0', nodeward.io/state: '{"version":2,"node":"b2b1e89d-91df-4c88-8fd3-a331654f4e9c","since":1798903962,"pools":{"planned":{"state":"Ready","since":1798903962}},"labels":{"hardware":{"value":"gpu","pools":["planned"]}},"taints":{"dedicated:NoSchedule":{"value":"gpu","pools":["planned"]}},"proof":{"passed":["disk.health","gpu.devices","gpu.driver","gpu.health","host.memory","host.pcie","runtime.config","runtime.live"],"gpus":4,"boot":"boot-1"},"flaps":1}',
    waive.nodeward.io/gpu.driver: '2028-01-02T15:32:42Z known'}
spec:
  taints:
  - {key: dedicated, value: gpu, effect: NoSchedule}
status:
  nodeInfo: {bootID: boot-1}
