metadata:
  name: adopted
  uid: 7b4fd5f1-ea6c-4d05-a730-1d6d7dc6bac7
  labels: {example.com/needs-driver: 'true', hardware: gpu, kubernetes.io/arch: amd64, kubernetes.io/hostname: adopted,
    kubernetes.io/os: linux}
  annotations: {nodeward.io/state: '{"version":1,"node":"7b4fd5f1-ea6c-4d05-a730-1d6d7dc6bac7","pools":{"gpu":{"state":"Suspect","since":1798201252,"retain":true}},"labels":{"example.com/needs-driver":{"value":"true","pools":["gpu"]},"hardware":{"value":"gpu","pools":["gpu"],"before":"gpu"}},"taints":{"dedicated:NoSchedule":{"value":"gpu","pools":["gpu"]},"nodeward.io/unready:NoSchedule":{"value":"","pools":["gpu"]}}}'}
spec:
  taints:
  - {key: dedicated, value: gpu, effect: NoSchedule}
  - {key: nodeward.io/unready, effect: NoSchedule}
status:
  nodeInfo: {bootID: 60159bba-ebb8-46f6-a9a0-ab45dced7350}
---
metadata:
  name: drifted
  uid: aab2a1ad-7e5b-4120-bd86-1f2c3ed26140
  labels: {example.com/needs-driver: 'true', kubernetes.io/arch: amd64, kubernetes.io/hostname: drifted,
    kubernetes.io/os: linux}
  annotations: {nodeward.io/state: '{"version":1,"node":"aab2a1ad-7e5b-4120-bd86-1f2c3ed26140","pools":{"gpu":{"state":"Drifted","since":1798201263,"retain":true,"spec":"145ecbb939","gpus":4,"boot":"18aa8af2-2b99-4557-ad67-ab94ae40b92f","fault":true,"severe":true,"failingSince":1798201255,"failures":1,"action":"Evict","actionSince":1798201263}},"labels":{"example.com/gpu-memory":{"value":"81920","pools":["gpu"],"withdrawn":true},"example.com/gpu-model":{"value":"NVIDIA-A100-SXM4-80GB","pools":["gpu"],"withdrawn":true},"example.com/needs-driver":{"value":"true","pools":["gpu"]},"hardware":{"value":"gpu","pools":["gpu"],"withdrawn":true}},"taints":{"dedicated:NoSchedule":{"value":"gpu","pools":["gpu"]},"nodeward.io/drift:NoExecute":{"value":"","pools":["gpu"]},"nodeward.io/unready:NoSchedule":{"value":"","pools":["gpu"]}}}'}
spec:
  taints:
  - {key: dedicated, value: gpu, effect: NoSchedule}
  - {key: nodeward.io/unready, effect: NoSchedule}
  - {key: nodeward.io/drift, effect: NoExecute, timeAdded: '2026-12-25T12:21:03Z'}
status:
  nodeInfo: {bootID: 18aa8af2-2b99-4557-ad67-ab94ae40b92f}
---
metadata:
  name: ready
  uid: af9e8c62-64ef-40b0-ab03-7f941990eaf6
  labels: {example.com/gpu-memory: '81920', example.com/gpu-model: NVIDIA-A100-SXM4-80GB, example.com/needs-driver: 'true',
    hardware: gpu, kubernetes.io/arch: amd64, kubernetes.io/hostname: ready, kubernetes.io/os: linux}
  annotations: {nodeward.io/state: '{"version":1,"node":"af9e8c62-64ef-40b0-ab03-7f941990eaf6","pools":{"gpu":{"state":"Ready","since":1798201252,"retain":true,"spec":"145ecbb939","gpus":4,"boot":"e36af0c4-4c2c-4808-af84-824cb30761ab"}},"labels":{"example.com/gpu-memory":{"value":"81920","pools":["gpu"]},"example.com/gpu-model":{"value":"NVIDIA-A100-SXM4-80GB","pools":["gpu"]},"example.com/needs-driver":{"value":"true","pools":["gpu"]},"hardware":{"value":"gpu","pools":["gpu"],"before":"old"}},"taints":{"dedicated:NoSchedule":{"value":"gpu","pools":["gpu"]}}}'}
spec:
  taints:
  - {key: dedicated, value: gpu, effect: NoSchedule}
status:
  nodeInfo: {bootID: e36af0c4-4c2c-4808-af84-824cb30761ab}
---
metadata:
  name: refused
  uid: d1f17155-9aa2-4f02-87ab-4a2d6327adc5
  labels: {example.com/needs-driver: 'true', kubernetes.io/arch: amd64, kubernetes.io/hostname: refused,
    kubernetes.io/os: linux}
  annotations: {nodeward.io/state: '{"version":1,"node":"d1f17155-9aa2-4f02-87ab-4a2d6327adc5","pools":{"gpu":{"state":"Refused","since":1798201252,"retain":true}},"labels":{"example.com/needs-driver":{"value":"true","pools":["gpu"]}},"taints":{"dedicated:NoSchedule":{"value":"gpu","pools":["gpu"]}}}'}
spec:
  taints:
  - {key: dedicated, value: gpu, effect: NoSchedule}
status:
  nodeInfo: {bootID: 450f1d5f-8b72-4e59-9713-ad1970740f2c}
---
metadata:
  name: suspect
  uid: 397a09f3-d91f-498c-a54c-2a5d0576e9f7
  labels: {example.com/gpu-memory: '81920', example.com/gpu-model: NVIDIA-A100-SXM4-80GB, example.com/needs-driver: 'true', hardware: gpu, kubernetes.io/arch: amd64, kubernetes.io/hostname: suspect, kubernetes.io/os: linux}
  annotations: {nodeward.io/state: '{"version":1,"node":"397a09f3-d91f-498c-a54c-2a5d0576e9f7","pools":{"gpu":{"state":"Suspect","since":1798201300,"retain":true,"spec":"145ecbb939","gpus":4,"boot":"e36af0c4-4c2c-4808-af84-824cb30761ab","fault":true,"severe":true,"failingSince":1798201301,"failures":1}},"labels":{"example.com/gpu-memory":{"value":"81920","pools":["gpu"]},"example.com/gpu-model":{"value":"NVIDIA-A100-SXM4-80GB","pools":["gpu"]},"example.com/needs-driver":{"value":"true","pools":["gpu"]},"hardware":{"value":"gpu","pools":["gpu"],"before":"old"}},"taints":{"dedicated:NoSchedule":{"value":"gpu","pools":["gpu"]},"nodeward.io/unready:NoSchedule":{"value":"","pools":["gpu"]}}}'}
spec:
  taints:
  - {key: dedicated, value: gpu, effect: NoSchedule}
  - {key: nodeward.io/unready, effect: NoSchedule}
status:
  nodeInfo: {bootID: e36af0c4-4c2c-4808-af84-824cb30761ab}
---
metadata:
  name: pending
  uid: 64ec7da9-2004-4f3b-973f-330f9357614d
  labels: {kubernetes.io/arch: amd64, kubernetes.io/hostname: pending, kubernetes.io/os: linux, example.com/needs-driver: 'true'}
  annotations: {nodeward.io/state: '{"version":1,"node":"64ec7da9-2004-4f3b-973f-330f9357614d","pools":{"gpu":{"state":"Pending","since":1798201300,"retain":true}},"labels":{"example.com/needs-driver":{"value":"true","pools":["gpu"]}},"taints":{"dedicated:NoSchedule":{"value":"gpu","pools":["gpu"]}}}'}
spec:
  taints:
  - {key: example.com/unverified, effect: NoSchedule}
  - {key: dedicated, value: gpu, effect: NoSchedule}
status:
  nodeInfo: {bootID: 450f1d5f-8b72-4e59-9713-ad1970740f2c}
