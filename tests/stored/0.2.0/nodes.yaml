metadata:
  name: adopted
  uid: 3cda9fa5-d97e-4fc7-8227-bd77d54f5cf3
  labels: {example.com/needs-driver: 'true', hardware: gpu, kubernetes.io/arch: amd64, kubernetes.io/hostname: adopted,
    kubernetes.io/os: linux}
  annotations: {node.alpha.kubernetes.io/ttl: '0', nodeward.io/state: '{"version":1,"node":"3cda9fa5-d97e-4fc7-8227-bd77d54f5cf3","pools":{"gpu":{"state":"Suspect","since":1798276860,"retain":true,"joined":1798276860}},"labels":{"example.com/needs-driver":{"value":"true","pools":["gpu"]},"hardware":{"value":"gpu","pools":["gpu"],"before":"gpu"}},"taints":{"dedicated:NoSchedule":{"value":"gpu","pools":["gpu"]},"nodeward.io/unready:NoSchedule":{"value":"","pools":["gpu"]}},"proof":{"passed":["gpu.devices","gpu.driver","gpu.health","require:7b0287bb"],"gpus":4,"boot":"957cf771-672f-4958-9a18-970174171c42"},"failing":{"runtime.config":"18f4c346d7c7ff2f"},"episode":1798276860}'}
spec:
  taints:
  - {key: dedicated, value: gpu, effect: NoSchedule}
  - {key: nodeward.io/unready, effect: NoSchedule}
status:
  nodeInfo: {bootID: 957cf771-672f-4958-9a18-970174171c42}
---
metadata:
  name: drifted
  uid: 72b19987-14f9-4041-a0eb-d330688a3623
  labels: {example.com/needs-driver: 'true', kubernetes.io/arch: amd64, kubernetes.io/hostname: drifted,
    kubernetes.io/os: linux}
  annotations: {node.alpha.kubernetes.io/ttl: '0', nodeward.io/state: '{"version":1,"node":"72b19987-14f9-4041-a0eb-d330688a3623","pools":{"gpu":{"state":"Drifted","since":1798276864,"retain":true,"fault":true,"severe":true,"failingSince":1798276862,"failures":1}},"labels":{"example.com/gpu-memory":{"value":"81920","pools":["gpu"],"withdrawn":true},"example.com/gpu-model":{"value":"NVIDIA-A100-SXM4-80GB","pools":["gpu"],"withdrawn":true},"example.com/needs-driver":{"value":"true","pools":["gpu"]},"hardware":{"value":"gpu","pools":["gpu"],"withdrawn":true}},"taints":{"dedicated:NoSchedule":{"value":"gpu","pools":["gpu"]},"nodeward.io/unready:NoSchedule":{"value":"","pools":["gpu"]}},"proof":{"passed":["gpu.devices","gpu.driver","gpu.health","require:7b0287bb","runtime.config","runtime.live"],"gpus":4,"boot":"92060093-9e34-4d0a-b609-8b886d5fe9a1"},"failing":{"gpu.driver":"18f4c3471c2fd953"},"episode":1798276861}'}
spec:
  taints:
  - {key: dedicated, value: gpu, effect: NoSchedule}
  - {key: nodeward.io/unready, effect: NoSchedule}
status:
  nodeInfo: {bootID: 92060093-9e34-4d0a-b609-8b886d5fe9a1}
---
metadata:
  name: pending
  uid: 1c509cb5-5061-486b-bfe5-5e2606373e6f
  labels: {example.com/needs-driver: 'true', kubernetes.io/arch: amd64, kubernetes.io/hostname: pending,
    kubernetes.io/os: linux}
  annotations: {node.alpha.kubernetes.io/ttl: '0', nodeward.io/state: '{"version":1,"node":"1c509cb5-5061-486b-bfe5-5e2606373e6f","pools":{"gpu":{"state":"Pending","since":1798276860,"retain":true}},"labels":{"example.com/needs-driver":{"value":"true","pools":["gpu"]}},"taints":{"dedicated:NoSchedule":{"value":"gpu","pools":["gpu"]}}}'}
spec:
  taints:
  - {key: example.com/unverified, effect: NoSchedule}
  - {key: dedicated, value: gpu, effect: NoSchedule}
status:
  nodeInfo: {bootID: boot-1}
---
metadata:
  name: ready
  uid: ee32c718-0bd5-4908-a18e-0cd81893a064
  labels: {example.com/gpu-memory: '81920', example.com/gpu-model: NVIDIA-A100-SXM4-80GB, example.com/needs-driver: 'true',
    hardware: gpu, kubernetes.io/arch: amd64, kubernetes.io/hostname: ready, kubernetes.io/os: linux}
  annotations: {node.alpha.kubernetes.io/ttl: '0', nodeward.io/state: '{"version":1,"node":"ee32c718-0bd5-4908-a18e-0cd81893a064","pools":{"gpu":{"state":"Ready","since":1798276860,"retain":true}},"labels":{"example.com/gpu-memory":{"value":"81920","pools":["gpu"]},"example.com/gpu-model":{"value":"NVIDIA-A100-SXM4-80GB","pools":["gpu"]},"example.com/needs-driver":{"value":"true","pools":["gpu"]},"hardware":{"value":"gpu","pools":["gpu"]}},"taints":{"dedicated:NoSchedule":{"value":"gpu","pools":["gpu"]}},"proof":{"passed":["gpu.devices","gpu.driver","gpu.health","require:7b0287bb","runtime.config","runtime.live"],"gpus":4,"boot":"d42f02ca-5beb-44cd-944c-c9e489deb0d8"}}'}
spec:
  taints:
  - {key: dedicated, value: gpu, effect: NoSchedule}
status:
  nodeInfo: {bootID: d42f02ca-5beb-44cd-944c-c9e489deb0d8}
---
metadata:
  name: rebooting
  uid: 044170a9-7602-45bc-bc8a-bdb0fa9e26de
  labels: {example.com/spare: training, kubernetes.io/arch: amd64, kubernetes.io/hostname: rebooting,
    kubernetes.io/os: linux}
  annotations: {node.alpha.kubernetes.io/ttl: '0', nodeward.io/state: '{"version":1,"node":"044170a9-7602-45bc-bc8a-bdb0fa9e26de","pools":{"training":{"state":"Drifted","since":1798276873,"fault":true,"severe":true,"failingSince":1798276871,"failures":1,"exclusive":true}},"labels":{"hardware":{"value":"gpu","pools":["training"],"withdrawn":true}},"taints":{"dedicated:NoSchedule":{"value":"gpu","pools":["training"]},"nodeward.io/unready:NoSchedule":{"value":"","pools":["(repair)","training"]}},"proof":{"passed":["disk.health","gpu.devices","gpu.driver","gpu.health","gpu.links","gpu.throttling","runtime.config","runtime.live"],"gpus":4,"boot":"cb014d92-d8dc-46ac-824c-0623226f0e7e","links":{"gpu.nvlinks":48,"gpu.pcieLanes":64}},"failing":{"gpu.driver":"18f4c3493853100d"},"episode":1798276870,"repair":{"pool":"training","phase":"Requested","since":1798276873,"boot":"cb014d92-d8dc-46ac-824c-0623226f0e7e","remedy":"Reboot","id":"repair-399fe56d0d03f02f","slot":true},"burnIn":{"state":"Passed","template":"stress","since":1798276869,"boot":"cb014d92-d8dc-46ac-824c-0623226f0e7e","score":100.0}}'}
spec:
  taints:
  - {key: dedicated, value: gpu, effect: NoSchedule}
  - {key: nodeward.io/unready, effect: NoSchedule}
status:
  nodeInfo: {bootID: cb014d92-d8dc-46ac-824c-0623226f0e7e}
---
metadata:
  name: refused
  uid: ea48b09f-6cee-4556-a732-7f4132e1d684
  labels: {example.com/needs-driver: 'true', kubernetes.io/arch: amd64, kubernetes.io/hostname: refused,
    kubernetes.io/os: linux}
  annotations: {node.alpha.kubernetes.io/ttl: '0', nodeward.io/state: '{"version":1,"node":"ea48b09f-6cee-4556-a732-7f4132e1d684","pools":{"gpu":{"state":"Refused","since":1798276860,"retain":true}},"labels":{"example.com/needs-driver":{"value":"true","pools":["gpu"]}},"taints":{"dedicated:NoSchedule":{"value":"gpu","pools":["gpu"]}}}'}
spec:
  taints:
  - {key: dedicated, value: gpu, effect: NoSchedule}
status:
  nodeInfo: {bootID: 9f04a0b7-f925-48fd-b6cf-17504b2d4254}
---
metadata:
  name: repaired
  uid: 93413513-c39d-4776-9363-2dd5f355bf40
  labels: {example.com/spare: training, hardware: gpu, kubernetes.io/arch: amd64, kubernetes.io/hostname: repaired,
    kubernetes.io/os: linux}
  annotations: {node.alpha.kubernetes.io/ttl: '0', nodeward.io/state: '{"version":1,"node":"93413513-c39d-4776-9363-2dd5f355bf40","pools":{"training":{"state":"Ready","since":1798276873,"failures":1,"exclusive":true}},"labels":{"hardware":{"value":"gpu","pools":["training"]}},"taints":{"dedicated:NoSchedule":{"value":"gpu","pools":["training"]}},"proof":{"passed":["disk.health","gpu.devices","gpu.driver","gpu.health","gpu.links","gpu.throttling","runtime.config","runtime.live"],"gpus":4,"boot":"e7abd170-375c-4f49-94c4-4c39844aa552","links":{"gpu.nvlinks":48,"gpu.pcieLanes":64}},"attempts":[1798276873],"burnIn":{"state":"Passed","template":"stress","since":1798276875,"boot":"e7abd170-375c-4f49-94c4-4c39844aa552","score":100.0}}'}
spec:
  taints:
  - {key: dedicated, value: gpu, effect: NoSchedule}
status:
  nodeInfo: {bootID: e7abd170-375c-4f49-94c4-4c39844aa552}
---
metadata:
  name: retired
  uid: f8f8327d-b424-46fe-a69c-4e5aab496017
  labels: {example.com/spare: training, kubernetes.io/arch: amd64, kubernetes.io/hostname: retired, kubernetes.io/os: linux}
  annotations: {node.alpha.kubernetes.io/ttl: '0', nodeward.io/state: '{"version":1,"node":"f8f8327d-b424-46fe-a69c-4e5aab496017","pools":{"training":{"state":"Drifted","since":1798276870,"fault":true,"severe":true,"restart":true,"failingSince":1798276874,"failures":1,"exclusive":true}},"labels":{"hardware":{"value":"gpu","pools":["training"],"withdrawn":true}},"taints":{"dedicated:NoSchedule":{"value":"gpu","pools":["training"]},"nodeward.io/unready:NoSchedule":{"value":"","pools":["(repair)","training"]}},"proof":{"passed":["disk.health","gpu.devices","gpu.driver","gpu.health","gpu.links","gpu.throttling","runtime.config","runtime.live"],"gpus":4,"boot":"34437c51-5c6a-42a1-8765-bb93822b12fa","links":{"gpu.nvlinks":48,"gpu.pcieLanes":64}},"failing":{"gpu.health":"18f4c348d31729bc"},"episode":1798276869,"attempts":[1798276872,1798276873],"retired":"it
      still fails after ResetGPU, Reboot","burnIn":{"state":"Due","template":"stress","since":1798276873}}'}
spec:
  taints:
  - {key: dedicated, value: gpu, effect: NoSchedule}
  - {key: nodeward.io/unready, effect: NoSchedule}
status:
  nodeInfo: {bootID: 34437c51-5c6a-42a1-8765-bb93822b12fa}
---
metadata:
  name: suspect
  uid: 7555b214-336d-426f-854e-7ea2b5006ec9
  labels: {example.com/gpu-memory: '81920', example.com/gpu-model: NVIDIA-A100-SXM4-80GB, example.com/needs-driver: 'true',
    hardware: gpu, kubernetes.io/arch: amd64, kubernetes.io/hostname: suspect, kubernetes.io/os: linux}
  annotations: {node.alpha.kubernetes.io/ttl: '0', nodeward.io/state: '{"version":1,"node":"7555b214-336d-426f-854e-7ea2b5006ec9","pools":{"gpu":{"state":"Suspect","since":1798276896,"retain":true,"fault":true,"severe":true,"failingSince":1798276897,"failures":1}},"labels":{"example.com/gpu-memory":{"value":"81920","pools":["gpu"]},"example.com/gpu-model":{"value":"NVIDIA-A100-SXM4-80GB","pools":["gpu"]},"example.com/needs-driver":{"value":"true","pools":["gpu"]},"hardware":{"value":"gpu","pools":["gpu"]}},"taints":{"dedicated:NoSchedule":{"value":"gpu","pools":["gpu"]},"nodeward.io/unready:NoSchedule":{"value":"","pools":["gpu"]}},"proof":{"passed":["gpu.devices","gpu.driver","gpu.health","require:7b0287bb","runtime.config","runtime.live"],"gpus":4,"boot":"1d73959d-00d4-4529-bebb-3d10700e95e5"},"failing":{"gpu.driver":"18f4c34f60e219ea"},"episode":1798276896}'}
spec:
  taints:
  - {key: dedicated, value: gpu, effect: NoSchedule}
  - {key: nodeward.io/unready, effect: NoSchedule}
status:
  nodeInfo: {bootID: 1d73959d-00d4-4529-bebb-3d10700e95e5}
