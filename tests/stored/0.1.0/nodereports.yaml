apiVersion: nodeward.io/v1alpha1
kind: NodeReport
metadata: {name: adopted}
status:
  bootID: 60159bba-ebb8-46f6-a9a0-ab45dced7350
  checks:
  - {hint: '', message: NVIDIA driver 570.124.06 answers, name: gpu.driver, reason: DriverReady, status: Pass}
  - {hint: '', message: 4 of 4 GPUs answer, name: gpu.devices, reason: DevicesAnswer, status: Pass}
  - {hint: '', message: no fault stands, name: gpu.health, reason: Healthy, status: Pass}
  - {hint: 'run "nvidia-ctk runtime configure" for this runtime, then restart it', message: 'containerd
      has no NVIDIA handler in /etc/containerd/config.toml, and no NVIDIA CDI spec in /etc/cdi or /var/run/cdi',
    name: runtime.config, reason: NoNvidiaRuntime, status: Fail}
  - {hint: '', message: /etc/containerd/config.toml does not give containers the GPU, name: runtime.live,
    reason: NothingToCompare, status: Skipped}
  - {hint: '', message: 4 of 4 GPUs gave the right answer, name: gpu.compute, reason: ComputeCorrect,
    status: Pass}
  facts:
    arch: amd64
    cpu.count: 64
    cpu.features: [aes, avx, avx2, fpu, sha_ni, sse4_2]
    cpu.model: AMD EPYC 7763 64-Core Processor
    cpu.vendor: amd
    disk.size: 960Gi
    disk.transport: nvme
    disk.type: ssd
    disk.types: [ssd]
    gpu.computeCapability: '8.0'
    gpu.count: 4
    gpu.cudaVersion: '12.8'
    gpu.driverVersion: 570.124.06
    gpu.family: ampere
    gpu.memory: 80Gi
    gpu.mig: false
    gpu.product: NVIDIA A100-SXM4-80GB
    gpu.vendor: nvidia
    kernel.version: 6.8.0-52-generic
    memory.total: 512Gi
    net.maxSpeed: 25000
    net.rdma: false
    numa.nodes: 1
    os.id: ubuntu
    runtime.cdi: true
    runtime.default: runc
    runtime.handlers: [runc]
    runtime.name: containerd
    runtime.version: 2.1.4
    system.product: Simulated host
    system.vendor: nodeward
    system.virtual: false
  gpus:
  - {address: '0000:17:00.0', driver: nvidia, memory: 80Gi, product: NVIDIA A100-SXM4-80GB, uuid: GPU-e740b972-d517-5ec9-83bd-4262be5e5fa1,
    vendor: nvidia}
  - {address: '0000:1f:00.0', driver: nvidia, memory: 80Gi, product: NVIDIA A100-SXM4-80GB, uuid: GPU-d4c48456-fa71-573c-9a87-5b23c81e4bb7,
    vendor: nvidia}
  - {address: '0000:27:00.0', driver: nvidia, memory: 80Gi, product: NVIDIA A100-SXM4-80GB, uuid: GPU-79042096-94a6-53be-b314-0cf7e1e7957f,
    vendor: nvidia}
  - {address: '0000:2f:00.0', driver: nvidia, memory: 80Gi, product: NVIDIA A100-SXM4-80GB, uuid: GPU-06d8d18d-d5ed-55b5-9852-715763ad1f2f,
    vendor: nvidia}
  time: '2026-12-25T12:21:00.161646Z'
---
apiVersion: nodeward.io/v1alpha1
kind: NodeReport
metadata: {name: drifted}
status:
  bootID: 18aa8af2-2b99-4557-ad67-ab94ae40b92f
  checks:
  - {hint: reboot the node to load the new kernel module, message: 'the NVIDIA library is 580.65.06, but
      the loaded kernel module is 570.124.06', name: gpu.driver, reason: DriverMismatch, status: Fail}
  - {hint: see gpu.driver, message: the GPUs cannot be asked without the driver, name: gpu.devices, reason: NeedsDriver,
    status: Unknown}
  - {hint: see gpu.driver, message: no GPU can be asked about its health, name: gpu.health, reason: NeedsDriver,
    status: Unknown}
  - {hint: '', message: the handler "nvidia" in /etc/containerd/config.toml runs /usr/bin/nvidia-container-runtime,
    name: runtime.config, reason: NvidiaHandler, status: Pass}
  - {hint: '', message: containerd at /run/containerd/containerd.sock runs with the GPU settings of /etc/containerd/config.toml,
    name: runtime.live, reason: DaemonAgrees, status: Pass}
  - {hint: nothing; the kernel runs once the GPU is idle and healthy, message: 'GPU 0000:17:00.0 has not
      been idle and healthy yet', name: gpu.compute, reason: ComputeWaiting, status: Unknown}
  facts:
    arch: amd64
    cpu.count: 64
    cpu.features: [aes, avx, avx2, fpu, sha_ni, sse4_2]
    cpu.model: AMD EPYC 7763 64-Core Processor
    cpu.vendor: amd
    disk.size: 960Gi
    disk.transport: nvme
    disk.type: ssd
    disk.types: [ssd]
    gpu.count: 4
    gpu.vendor: nvidia
    kernel.version: 6.8.0-52-generic
    memory.total: 512Gi
    net.maxSpeed: 25000
    net.rdma: false
    numa.nodes: 1
    os.id: ubuntu
    runtime.cdi: true
    runtime.default: nvidia
    runtime.handlers: [nvidia, runc]
    runtime.name: containerd
    runtime.version: 2.1.4
    system.product: Simulated host
    system.vendor: nodeward
    system.virtual: false
  gpus:
  - {address: '0000:17:00.0', driver: nvidia, vendor: nvidia}
  - {address: '0000:1f:00.0', driver: nvidia, vendor: nvidia}
  - {address: '0000:27:00.0', driver: nvidia, vendor: nvidia}
  - {address: '0000:2f:00.0', driver: nvidia, vendor: nvidia}
  time: '2026-12-25T12:21:02.901748Z'
---
apiVersion: nodeward.io/v1alpha1
kind: NodeReport
metadata: {name: ready}
status:
  bootID: e36af0c4-4c2c-4808-af84-824cb30761ab
  checks:
  - {hint: '', message: NVIDIA driver 570.124.06 answers, name: gpu.driver, reason: DriverReady, status: Pass}
  - {hint: '', message: 4 of 4 GPUs answer, name: gpu.devices, reason: DevicesAnswer, status: Pass}
  - {hint: '', message: no fault stands, name: gpu.health, reason: Healthy, status: Pass}
  - {hint: '', message: the handler "nvidia" in /etc/containerd/config.toml runs /usr/bin/nvidia-container-runtime,
    name: runtime.config, reason: NvidiaHandler, status: Pass}
  - {hint: '', message: containerd at /run/containerd/containerd.sock runs with the GPU settings of /etc/containerd/config.toml,
    name: runtime.live, reason: DaemonAgrees, status: Pass}
  - {hint: '', message: 4 of 4 GPUs gave the right answer, name: gpu.compute, reason: ComputeCorrect,
    status: Pass}
  facts:
    arch: amd64
    cpu.count: 64
    cpu.features: [aes, avx, avx2, fpu, sha_ni, sse4_2]
    cpu.model: AMD EPYC 7763 64-Core Processor
    cpu.vendor: amd
    disk.size: 960Gi
    disk.transport: nvme
    disk.type: ssd
    disk.types: [ssd]
    gpu.computeCapability: '8.0'
    gpu.count: 4
    gpu.cudaVersion: '12.8'
    gpu.driverVersion: 570.124.06
    gpu.family: ampere
    gpu.memory: 80Gi
    gpu.mig: false
    gpu.product: NVIDIA A100-SXM4-80GB
    gpu.vendor: nvidia
    kernel.version: 6.8.0-52-generic
    memory.total: 512Gi
    net.maxSpeed: 25000
    net.rdma: false
    numa.nodes: 1
    os.id: ubuntu
    runtime.cdi: true
    runtime.default: nvidia
    runtime.handlers: [nvidia, runc]
    runtime.name: containerd
    runtime.version: 2.1.4
    system.product: Simulated host
    system.vendor: nodeward
    system.virtual: false
  gpus:
  - {address: '0000:17:00.0', driver: nvidia, memory: 80Gi, product: NVIDIA A100-SXM4-80GB, uuid: GPU-e740b972-d517-5ec9-83bd-4262be5e5fa1,
    vendor: nvidia}
  - {address: '0000:1f:00.0', driver: nvidia, memory: 80Gi, product: NVIDIA A100-SXM4-80GB, uuid: GPU-d4c48456-fa71-573c-9a87-5b23c81e4bb7,
    vendor: nvidia}
  - {address: '0000:27:00.0', driver: nvidia, memory: 80Gi, product: NVIDIA A100-SXM4-80GB, uuid: GPU-79042096-94a6-53be-b314-0cf7e1e7957f,
    vendor: nvidia}
  - {address: '0000:2f:00.0', driver: nvidia, memory: 80Gi, product: NVIDIA A100-SXM4-80GB, uuid: GPU-06d8d18d-d5ed-55b5-9852-715763ad1f2f,
    vendor: nvidia}
  time: '2026-12-25T12:20:52.046175Z'
---
apiVersion: nodeward.io/v1alpha1
kind: NodeReport
metadata: {name: refused}
status:
  bootID: 450f1d5f-8b72-4e59-9713-ad1970740f2c
  checks:
  - {hint: 'install the NVIDIA driver, or let the GPU Operator install it', message: 'no NVIDIA driver
      is installed for the GPU at 0000:17:00.0', name: gpu.driver, reason: DriverNotInstalled, status: Fail}
  - {hint: see gpu.driver, message: the GPUs cannot be asked without the driver, name: gpu.devices, reason: NeedsDriver,
    status: Unknown}
  - {hint: see gpu.driver, message: no GPU can be asked about its health, name: gpu.health, reason: NeedsDriver,
    status: Unknown}
  - {hint: '', message: the handler "nvidia" in /etc/containerd/config.toml runs /usr/bin/nvidia-container-runtime,
    name: runtime.config, reason: NvidiaHandler, status: Pass}
  - {hint: '', message: containerd at /run/containerd/containerd.sock runs with the GPU settings of /etc/containerd/config.toml,
    name: runtime.live, reason: DaemonAgrees, status: Pass}
  - {hint: nothing; the kernel runs once the GPU is idle and healthy, message: 'GPU 0000:17:00.0 has not
      been idle and healthy yet', name: gpu.compute, reason: ComputeWaiting, status: Unknown}
  facts:
    arch: amd64
    cpu.count: 64
    cpu.features: [aes, avx, avx2, fpu, sha_ni, sse4_2]
    cpu.model: AMD EPYC 7763 64-Core Processor
    cpu.vendor: amd
    disk.size: 960Gi
    disk.transport: nvme
    disk.type: ssd
    disk.types: [ssd]
    gpu.count: 4
    gpu.vendor: nvidia
    kernel.version: 6.8.0-52-generic
    memory.total: 512Gi
    net.maxSpeed: 25000
    net.rdma: false
    numa.nodes: 1
    os.id: ubuntu
    runtime.cdi: true
    runtime.default: nvidia
    runtime.handlers: [nvidia, runc]
    runtime.name: containerd
    runtime.version: 2.1.4
    system.product: Simulated host
    system.vendor: nodeward
    system.virtual: false
  gpus:
  - {address: '0000:17:00.0', vendor: nvidia}
  - {address: '0000:1f:00.0', vendor: nvidia}
  - {address: '0000:27:00.0', vendor: nvidia}
  - {address: '0000:2f:00.0', vendor: nvidia}
  time: '2026-12-25T12:21:01.882506Z'
---
apiVersion: nodeward.io/v1alpha1
kind: NodeReport
metadata: {name: suspect}
status:
  bootID: e36af0c4-4c2c-4808-af84-824cb30761ab
  checks:
  - {hint: reboot the node to load the new kernel module, message: 'the NVIDIA library is 580.65.06, but
      the loaded kernel module is 570.124.06', name: gpu.driver, reason: DriverMismatch, status: Fail}
  - {hint: see gpu.driver, message: the GPUs cannot be asked without the driver, name: gpu.devices, reason: NeedsDriver,
    status: Unknown}
  - {hint: see gpu.driver, message: no GPU can be asked about its health, name: gpu.health, reason: NeedsDriver,
    status: Unknown}
  - {hint: '', message: the handler "nvidia" in /etc/containerd/config.toml runs /usr/bin/nvidia-container-runtime,
    name: runtime.config, reason: NvidiaHandler, status: Pass}
  - {hint: '', message: containerd at /run/containerd/containerd.sock runs with the GPU settings of /etc/containerd/config.toml,
    name: runtime.live, reason: DaemonAgrees, status: Pass}
  - {hint: nothing; the kernel runs once the GPU is idle and healthy, message: 'GPU 0000:17:00.0 has not
      been idle and healthy yet', name: gpu.compute, reason: ComputeWaiting, status: Unknown}
  facts:
    arch: amd64
    cpu.count: 64
    cpu.features: [aes, avx, avx2, fpu, sha_ni, sse4_2]
    cpu.model: AMD EPYC 7763 64-Core Processor
    cpu.vendor: amd
    disk.size: 960Gi
    disk.transport: nvme
    disk.type: ssd
    disk.types: [ssd]
    gpu.count: 4
    gpu.vendor: nvidia
    kernel.version: 6.8.0-52-generic
    memory.total: 512Gi
    net.maxSpeed: 25000
    net.rdma: false
    numa.nodes: 1
    os.id: ubuntu
    runtime.cdi: true
    runtime.default: nvidia
    runtime.handlers: [nvidia, runc]
    runtime.name: containerd
    runtime.version: 2.1.4
    system.product: Simulated host
    system.vendor: nodeward
    system.virtual: false
  gpus:
  - {address: '0000:17:00.0', driver: nvidia, vendor: nvidia}
  - {address: '0000:1f:00.0', driver: nvidia, vendor: nvidia}
  - {address: '0000:27:00.0', driver: nvidia, vendor: nvidia}
  - {address: '0000:2f:00.0', driver: nvidia, vendor: nvidia}
  time: '2026-12-25T12:21:02.901748Z'
---
apiVersion: nodeward.io/v1alpha1
kind: NodeReport
metadata: {name: pending}
status:
  bootID: 450f1d5f-8b72-4e59-9713-ad1970740f2c
  checks:
  - {hint: '', message: NVIDIA driver 570.124.06 answers, name: gpu.driver, reason: DriverReady, status: Pass}
  - {hint: '', message: 4 of 4 GPUs answer, name: gpu.devices, reason: DevicesAnswer, status: Pass}
  - {hint: '', message: no fault stands, name: gpu.health, reason: Healthy, status: Pass}
  - {hint: '', message: the handler "nvidia" in /etc/containerd/config.toml runs /usr/bin/nvidia-container-runtime,
    name: runtime.config, reason: NvidiaHandler, status: Pass}
  - {hint: '', message: the probe broke, name: runtime.live, reason: ProbeFailed, status: Unknown}
  - {hint: '', message: 4 of 4 GPUs gave the right answer, name: gpu.compute, reason: ComputeCorrect,
    status: Pass}
  facts:
    arch: amd64
    cpu.count: 64
    cpu.features: [aes, avx, avx2, fpu, sha_ni, sse4_2]
    cpu.model: AMD EPYC 7763 64-Core Processor
    cpu.vendor: amd
    disk.size: 960Gi
    disk.transport: nvme
    disk.type: ssd
    disk.types: [ssd]
    gpu.computeCapability: '8.0'
    gpu.count: 4
    gpu.cudaVersion: '12.8'
    gpu.driverVersion: 570.124.06
    gpu.family: ampere
    gpu.memory: 80Gi
    gpu.mig: false
    gpu.product: NVIDIA A100-SXM4-80GB
    gpu.vendor: nvidia
    kernel.version: 6.8.0-52-generic
    memory.total: 512Gi
    net.maxSpeed: 25000
    net.rdma: false
    numa.nodes: 1
    os.id: ubuntu
    runtime.cdi: true
    runtime.default: nvidia
    runtime.handlers: [nvidia, runc]
    runtime.name: containerd
    runtime.version: 2.1.4
    system.product: Simulated host
    system.vendor: nodeward
    system.virtual: false
  gpus:
  - {address: '0000:17:00.0', driver: nvidia, memory: 80Gi, product: NVIDIA A100-SXM4-80GB, uuid: GPU-e740b972-d517-5ec9-83bd-4262be5e5fa1,
    vendor: nvidia}
  - {address: '0000:1f:00.0', driver: nvidia, memory: 80Gi, product: NVIDIA A100-SXM4-80GB, uuid: GPU-d4c48456-fa71-573c-9a87-5b23c81e4bb7,
    vendor: nvidia}
  - {address: '0000:27:00.0', driver: nvidia, memory: 80Gi, product: NVIDIA A100-SXM4-80GB, uuid: GPU-79042096-94a6-53be-b314-0cf7e1e7957f,
    vendor: nvidia}
  - {address: '0000:2f:00.0', driver: nvidia, memory: 80Gi, product: NVIDIA A100-SXM4-80GB, uuid: GPU-06d8d18d-d5ed-55b5-9852-715763ad1f2f,
    vendor: nvidia}
  time: '2026-12-25T12:20:52.046175Z'
