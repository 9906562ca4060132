apiVersion: nodeward.io/v1alpha1
kind: NodeReport
metadata: {name: adopted}
status:
  bootID: 957cf771-672f-4958-9a18-970174171c42
  checks:
  - {hint: '', message: NVIDIA driver 570.124.06 answers, name: gpu.driver, reason: DriverReady, status: Pass}
  - {hint: '', message: 4 of 4 GPUs answer, name: gpu.devices, reason: DevicesAnswer, status: Pass}
  - {hint: '', message: no fault stands, name: gpu.health, reason: Healthy, status: Pass}
  - {hint: 'run "nvidia-ctk runtime configure" for this runtime, then restart it', message: 'containerd
      has no NVIDIA handler in /etc/containerd/config.toml, and no NVIDIA CDI spec in /etc/cdi or /var/run/cdi',
    name: runtime.config, reason: NoNvidiaRuntime, run: 18f4c34f1b67f35b, status: Fail}
  - {hint: '', message: /etc/containerd/config.toml does not give containers the GPU, name: runtime.live,
    reason: NothingToCompare, status: Skipped}
  - {hint: '', message: 4 of 4 GPUs gave the right answer, name: gpu.compute, reason: ComputeCorrect,
    run: 18f4c346d6dbdb5f, status: Pass}
  - {hint: '', message: the PCIe links are x16; 48 NVLinks are up, name: gpu.links, reason: LinksUp, status: Pass}
  - {hint: '', message: no GPU is in hardware slowdown, name: gpu.throttling, reason: FullSpeed, status: Pass}
  - {hint: '', message: the host has no RDMA port, name: rdma.ports, reason: NoRdma, status: Skipped}
  - {hint: '', message: no error is logged for nvme0n1p1 (/var/lib/kubelet), name: disk.health, reason: DisksLive,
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
    gpu.nvlinks: 48
    gpu.product: NVIDIA A100-SXM4-80GB
    gpu.vendor: nvidia
    kernel.version: 6.8.0-52-generic
    memory.total: 512Gi
    net.maxSpeed: 25000
    net.rdma: false
    net.rdmaPorts: 0
    numa.nodes: 1
    os.id: ubuntu
    runtime.cdi: true
    runtime.default: runc
    runtime.handlers: [runc]
    runtime.name: containerd
    runtime.version: 2.1.4
    system.biosVersion: 2.4.1
    system.product: Simulated host
    system.serial: SIM-0001
    system.vendor: nodeward
    system.virtual: false
  gpus:
  - {address: '0000:17:00.0', driver: nvidia, memory: 80Gi, pcieWidth: 16, product: NVIDIA A100-SXM4-80GB,
    serial: '1654923000023', uuid: GPU-e740b972-d517-5ec9-83bd-4262be5e5fa1, vbios: 92.00.45.00.06, vendor: nvidia}
  - {address: '0000:1f:00.0', driver: nvidia, memory: 80Gi, pcieWidth: 16, product: NVIDIA A100-SXM4-80GB,
    serial: '1654923000031', uuid: GPU-d4c48456-fa71-573c-9a87-5b23c81e4bb7, vbios: 92.00.45.00.06, vendor: nvidia}
  - {address: '0000:27:00.0', driver: nvidia, memory: 80Gi, pcieWidth: 16, product: NVIDIA A100-SXM4-80GB,
    serial: '1654923000039', uuid: GPU-79042096-94a6-53be-b314-0cf7e1e7957f, vbios: 92.00.45.00.06, vendor: nvidia}
  - {address: '0000:2f:00.0', driver: nvidia, memory: 80Gi, pcieWidth: 16, product: NVIDIA A100-SXM4-80GB,
    serial: '1654923000047', uuid: GPU-06d8d18d-d5ed-55b5-9852-715763ad1f2f, vbios: 92.00.45.00.06, vendor: nvidia}
  remedies: [RestartRuntime, ResetGPU, Reboot]
  time: '2026-12-26T09:21:35.765675Z'
---
apiVersion: nodeward.io/v1alpha1
kind: NodeReport
metadata: {name: drifted}
status:
  bootID: 92060093-9e34-4d0a-b609-8b886d5fe9a1
  checks:
  - {hint: reboot the node to load the new kernel module, message: 'the NVIDIA library is 580.65.06, but
      the loaded kernel module is 570.124.06', name: gpu.driver, reason: DriverMismatch, remedy: Reboot,
    run: 18f4c34f5a940cf6, status: Fail}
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
  - {hint: '', message: the PCIe links are x16, name: gpu.links, reason: LinksUp, status: Pass}
  - {hint: see gpu.driver, message: no GPU can be asked about its clocks, name: gpu.throttling, reason: NeedsDriver,
    status: Unknown}
  - {hint: '', message: the host has no RDMA port, name: rdma.ports, reason: NoRdma, status: Skipped}
  - {hint: '', message: no error is logged for nvme0n1p1 (/var/lib/kubelet), name: disk.health, reason: DisksLive,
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
    gpu.count: 4
    gpu.vendor: nvidia
    kernel.version: 6.8.0-52-generic
    memory.total: 512Gi
    net.maxSpeed: 25000
    net.rdma: false
    net.rdmaPorts: 0
    numa.nodes: 1
    os.id: ubuntu
    runtime.cdi: true
    runtime.default: nvidia
    runtime.handlers: [nvidia, runc]
    runtime.name: containerd
    runtime.version: 2.1.4
    system.biosVersion: 2.4.1
    system.product: Simulated host
    system.serial: SIM-0001
    system.vendor: nodeward
    system.virtual: false
  gpus:
  - {address: '0000:17:00.0', driver: nvidia, pcieWidth: 16, vendor: nvidia}
  - {address: '0000:1f:00.0', driver: nvidia, pcieWidth: 16, vendor: nvidia}
  - {address: '0000:27:00.0', driver: nvidia, pcieWidth: 16, vendor: nvidia}
  - {address: '0000:2f:00.0', driver: nvidia, pcieWidth: 16, vendor: nvidia}
  remedies: [RestartRuntime, ResetGPU, Reboot]
  time: '2026-12-26T09:21:36.830724Z'
---
apiVersion: nodeward.io/v1alpha1
kind: NodeReport
metadata: {name: pending}
status:
  bootID: boot-1
  checks:
  - {name: gpu.driver, status: Pass}
  - {name: gpu.devices, status: Pass}
  - {name: gpu.health, status: Pass}
  - {name: runtime.config, status: Pass}
  - {message: cannot see runtime.live, name: runtime.live, reason: Blind, status: Unknown}
  facts: {arch: amd64, disk.type: ssd, gpu.count: 4, gpu.driverVersion: 535.104.05, gpu.product: Tesla
      T4}
  gpus:
  - {address: '0000:00:00.0', vendor: nvidia}
  - {address: '0000:01:00.0', vendor: nvidia}
  - {address: '0000:02:00.0', vendor: nvidia}
  - {address: '0000:03:00.0', vendor: nvidia}
  time: '2026-12-26T09:21:00.530059+00:00'
---
apiVersion: nodeward.io/v1alpha1
kind: NodeReport
metadata: {name: ready}
status:
  bootID: d42f02ca-5beb-44cd-944c-c9e489deb0d8
  checks:
  - {hint: '', message: NVIDIA driver 570.124.06 answers, name: gpu.driver, reason: DriverReady, status: Pass}
  - {hint: '', message: 4 of 4 GPUs answer, name: gpu.devices, reason: DevicesAnswer, status: Pass}
  - {hint: '', message: no fault stands, name: gpu.health, reason: Healthy, status: Pass}
  - {hint: '', message: the handler "nvidia" in /etc/containerd/config.toml runs /usr/bin/nvidia-container-runtime,
    name: runtime.config, reason: NvidiaHandler, status: Pass}
  - {hint: '', message: containerd at /run/containerd/containerd.sock runs with the GPU settings of /etc/containerd/config.toml,
    name: runtime.live, reason: DaemonAgrees, status: Pass}
  - {hint: '', message: 4 of 4 GPUs gave the right answer, name: gpu.compute, reason: ComputeCorrect,
    run: 18f4c346cb299d1f, status: Pass}
  - {hint: '', message: the PCIe links are x16; 48 NVLinks are up, name: gpu.links, reason: LinksUp, status: Pass}
  - {hint: '', message: no GPU is in hardware slowdown, name: gpu.throttling, reason: FullSpeed, status: Pass}
  - {hint: '', message: the host has no RDMA port, name: rdma.ports, reason: NoRdma, status: Skipped}
  - {hint: '', message: no error is logged for nvme0n1p1 (/var/lib/kubelet), name: disk.health, reason: DisksLive,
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
    gpu.nvlinks: 48
    gpu.product: NVIDIA A100-SXM4-80GB
    gpu.vendor: nvidia
    kernel.version: 6.8.0-52-generic
    memory.total: 512Gi
    net.maxSpeed: 25000
    net.rdma: false
    net.rdmaPorts: 0
    numa.nodes: 1
    os.id: ubuntu
    runtime.cdi: true
    runtime.default: nvidia
    runtime.handlers: [nvidia, runc]
    runtime.name: containerd
    runtime.version: 2.1.4
    system.biosVersion: 2.4.1
    system.product: Simulated host
    system.serial: SIM-0001
    system.vendor: nodeward
    system.virtual: false
  gpus:
  - {address: '0000:17:00.0', driver: nvidia, memory: 80Gi, pcieWidth: 16, product: NVIDIA A100-SXM4-80GB,
    serial: '1654923000023', uuid: GPU-e740b972-d517-5ec9-83bd-4262be5e5fa1, vbios: 92.00.45.00.06, vendor: nvidia}
  - {address: '0000:1f:00.0', driver: nvidia, memory: 80Gi, pcieWidth: 16, product: NVIDIA A100-SXM4-80GB,
    serial: '1654923000031', uuid: GPU-d4c48456-fa71-573c-9a87-5b23c81e4bb7, vbios: 92.00.45.00.06, vendor: nvidia}
  - {address: '0000:27:00.0', driver: nvidia, memory: 80Gi, pcieWidth: 16, product: NVIDIA A100-SXM4-80GB,
    serial: '1654923000039', uuid: GPU-79042096-94a6-53be-b314-0cf7e1e7957f, vbios: 92.00.45.00.06, vendor: nvidia}
  - {address: '0000:2f:00.0', driver: nvidia, memory: 80Gi, pcieWidth: 16, product: NVIDIA A100-SXM4-80GB,
    serial: '1654923000047', uuid: GPU-06d8d18d-d5ed-55b5-9852-715763ad1f2f, vbios: 92.00.45.00.06, vendor: nvidia}
  remedies: [RestartRuntime, ResetGPU, Reboot]
  time: '2026-12-26T09:21:00.206052Z'
---
apiVersion: nodeward.io/v1alpha1
kind: NodeReport
metadata: {name: rebooting}
status:
  bootID: cb014d92-d8dc-46ac-824c-0623226f0e7e
  checks:
  - {hint: reboot the node to load the new kernel module, message: 'the NVIDIA library is 580.65.06, but
      the loaded kernel module is 570.124.06', name: gpu.driver, reason: DriverMismatch, remedy: Reboot,
    run: 18f4c34a0b8c8f87, status: Fail}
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
  - {hint: '', message: the PCIe links are x16, name: gpu.links, reason: LinksUp, status: Pass}
  - {hint: see gpu.driver, message: no GPU can be asked about its clocks, name: gpu.throttling, reason: NeedsDriver,
    status: Unknown}
  - {hint: '', message: the host has no RDMA port, name: rdma.ports, reason: NoRdma, status: Skipped}
  - {hint: '', message: no error is logged for nvme0n1p1 (/var/lib/kubelet), name: disk.health, reason: DisksLive,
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
    gpu.count: 4
    gpu.vendor: nvidia
    kernel.version: 6.8.0-52-generic
    memory.total: 512Gi
    net.maxSpeed: 25000
    net.rdma: false
    net.rdmaPorts: 0
    numa.nodes: 1
    os.id: ubuntu
    runtime.cdi: true
    runtime.default: nvidia
    runtime.handlers: [nvidia, runc]
    runtime.name: containerd
    runtime.version: 2.1.4
    system.biosVersion: 2.4.1
    system.product: Simulated host
    system.serial: SIM-0001
    system.vendor: nodeward
    system.virtual: false
  gpus:
  - {address: '0000:17:00.0', driver: nvidia, pcieWidth: 16, vendor: nvidia}
  - {address: '0000:1f:00.0', driver: nvidia, pcieWidth: 16, vendor: nvidia}
  - {address: '0000:27:00.0', driver: nvidia, pcieWidth: 16, vendor: nvidia}
  - {address: '0000:2f:00.0', driver: nvidia, pcieWidth: 16, vendor: nvidia}
  remedies: [RestartRuntime, ResetGPU, Reboot]
  repair: {id: repair-399fe56d0d03f02f, message: rebooting, result: Running}
  time: '2026-12-26T09:21:14.044087Z'
---
apiVersion: nodeward.io/v1alpha1
kind: NodeReport
metadata: {name: refused}
status:
  bootID: 9f04a0b7-f925-48fd-b6cf-17504b2d4254
  checks:
  - {hint: 'install the NVIDIA driver, or let the GPU Operator install it', message: 'no NVIDIA driver
      is installed for the GPU at 0000:17:00.0', name: gpu.driver, reason: DriverNotInstalled, run: 18f4c34f4ea31f77,
    status: Fail}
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
  - {hint: '', message: the PCIe links are x16, name: gpu.links, reason: LinksUp, status: Pass}
  - {hint: see gpu.driver, message: no GPU can be asked about its clocks, name: gpu.throttling, reason: NeedsDriver,
    status: Unknown}
  - {hint: '', message: the host has no RDMA port, name: rdma.ports, reason: NoRdma, status: Skipped}
  - {hint: '', message: no error is logged for nvme0n1p1 (/var/lib/kubelet), name: disk.health, reason: DisksLive,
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
    gpu.count: 4
    gpu.vendor: nvidia
    kernel.version: 6.8.0-52-generic
    memory.total: 512Gi
    net.maxSpeed: 25000
    net.rdma: false
    net.rdmaPorts: 0
    numa.nodes: 1
    os.id: ubuntu
    runtime.cdi: true
    runtime.default: nvidia
    runtime.handlers: [nvidia, runc]
    runtime.name: containerd
    runtime.version: 2.1.4
    system.biosVersion: 2.4.1
    system.product: Simulated host
    system.serial: SIM-0001
    system.vendor: nodeward
    system.virtual: false
  gpus:
  - {address: '0000:17:00.0', pcieWidth: 16, vendor: nvidia}
  - {address: '0000:1f:00.0', pcieWidth: 16, vendor: nvidia}
  - {address: '0000:27:00.0', pcieWidth: 16, vendor: nvidia}
  - {address: '0000:2f:00.0', pcieWidth: 16, vendor: nvidia}
  remedies: [RestartRuntime, ResetGPU, Reboot]
  time: '2026-12-26T09:21:36.627258Z'
---
apiVersion: nodeward.io/v1alpha1
kind: NodeReport
metadata: {name: repaired}
status:
  bootID: e7abd170-375c-4f49-94c4-4c39844aa552
  checks:
  - {hint: '', message: NVIDIA driver 570.124.06 answers, name: gpu.driver, reason: DriverReady, status: Pass}
  - {hint: '', message: 4 of 4 GPUs answer, name: gpu.devices, reason: DevicesAnswer, status: Pass}
  - {hint: '', message: no fault stands, name: gpu.health, reason: Healthy, status: Pass}
  - {hint: '', message: the handler "nvidia" in /etc/containerd/config.toml runs /usr/bin/nvidia-container-runtime,
    name: runtime.config, reason: NvidiaHandler, status: Pass}
  - {hint: '', message: containerd at /run/containerd/containerd.sock runs with the GPU settings of /etc/containerd/config.toml,
    name: runtime.live, reason: DaemonAgrees, status: Pass}
  - {hint: '', message: 4 of 4 GPUs gave the right answer, name: gpu.compute, reason: ComputeCorrect,
    run: 18f4c349ec5e4383, status: Pass}
  - {hint: '', message: the PCIe links are x16; 48 NVLinks are up, name: gpu.links, reason: LinksUp, status: Pass}
  - {hint: '', message: no GPU is in hardware slowdown, name: gpu.throttling, reason: FullSpeed, status: Pass}
  - {hint: '', message: the host has no RDMA port, name: rdma.ports, reason: NoRdma, status: Skipped}
  - {hint: '', message: no error is logged for nvme0n1p1 (/var/lib/kubelet), name: disk.health, reason: DisksLive,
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
    gpu.nvlinks: 48
    gpu.product: NVIDIA A100-SXM4-80GB
    gpu.vendor: nvidia
    kernel.version: 6.8.0-52-generic
    memory.total: 512Gi
    net.maxSpeed: 25000
    net.rdma: false
    net.rdmaPorts: 0
    numa.nodes: 1
    os.id: ubuntu
    runtime.cdi: true
    runtime.default: nvidia
    runtime.handlers: [nvidia, runc]
    runtime.name: containerd
    runtime.version: 2.1.4
    system.biosVersion: 2.4.1
    system.product: Simulated host
    system.serial: SIM-0001
    system.vendor: nodeward
    system.virtual: false
  gpus:
  - {address: '0000:17:00.0', driver: nvidia, memory: 80Gi, pcieWidth: 16, product: NVIDIA A100-SXM4-80GB,
    serial: '1654923000023', uuid: GPU-e740b972-d517-5ec9-83bd-4262be5e5fa1, vbios: 92.00.45.00.06, vendor: nvidia}
  - {address: '0000:1f:00.0', driver: nvidia, memory: 80Gi, pcieWidth: 16, product: NVIDIA A100-SXM4-80GB,
    serial: '1654923000031', uuid: GPU-d4c48456-fa71-573c-9a87-5b23c81e4bb7, vbios: 92.00.45.00.06, vendor: nvidia}
  - {address: '0000:27:00.0', driver: nvidia, memory: 80Gi, pcieWidth: 16, product: NVIDIA A100-SXM4-80GB,
    serial: '1654923000039', uuid: GPU-79042096-94a6-53be-b314-0cf7e1e7957f, vbios: 92.00.45.00.06, vendor: nvidia}
  - {address: '0000:2f:00.0', driver: nvidia, memory: 80Gi, pcieWidth: 16, product: NVIDIA A100-SXM4-80GB,
    serial: '1654923000047', uuid: GPU-06d8d18d-d5ed-55b5-9852-715763ad1f2f, vbios: 92.00.45.00.06, vendor: nvidia}
  remedies: [RestartRuntime, ResetGPU, Reboot]
  repair: {id: repair-eb6c3a8a3acfbea2, message: 'reset 0000:2f:00.0', result: Succeeded}
  time: '2026-12-26T09:21:13.511101Z'
---
apiVersion: nodeward.io/v1alpha1
kind: NodeReport
metadata: {name: retired}
status:
  bootID: 34437c51-5c6a-42a1-8765-bb93822b12fa
  checks:
  - {hint: '', message: NVIDIA driver 570.124.06 answers, name: gpu.driver, reason: DriverReady, status: Pass}
  - {hint: '', message: 4 of 4 GPUs answer, name: gpu.devices, reason: DevicesAnswer, status: Pass}
  - devices:
    - {address: '0000:2f:00.0', uuid: GPU-06d8d18d-d5ed-55b5-9852-715763ad1f2f}
    hint: reset the GPU or reboot the node; if it recurs, have the GPU replaced
    kernelLines: ['NVRM: Xid (PCI:0000:2f:00): 119, pid=4242, name=python, Timeout waiting for RPC response
        from GSP!']
    message: the kernel logged XID 119 (GSP firmware timed out) for 0000:2f:00.0 at 2026-12-26T09:21:12Z
    name: gpu.health
    reason: FatalXid
    remedy: ResetGPU
    run: 18f4c34f2d1144b0
    status: Fail
  - {hint: '', message: the handler "nvidia" in /etc/containerd/config.toml runs /usr/bin/nvidia-container-runtime,
    name: runtime.config, reason: NvidiaHandler, status: Pass}
  - {hint: '', message: containerd at /run/containerd/containerd.sock runs with the GPU settings of /etc/containerd/config.toml,
    name: runtime.live, reason: DaemonAgrees, status: Pass}
  - {hint: nothing; the kernel runs once the GPU is idle and healthy, message: 'GPU 0000:17:00.0 has not
      been idle and healthy yet', name: gpu.compute, reason: ComputeWaiting, status: Unknown}
  - {hint: '', message: the PCIe links are x16; 48 NVLinks are up, name: gpu.links, reason: LinksUp, status: Pass}
  - {hint: '', message: no GPU is in hardware slowdown, name: gpu.throttling, reason: FullSpeed, status: Pass}
  - {hint: '', message: the host has no RDMA port, name: rdma.ports, reason: NoRdma, status: Skipped}
  - {hint: '', message: no error is logged for nvme0n1p1 (/var/lib/kubelet), name: disk.health, reason: DisksLive,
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
    gpu.nvlinks: 48
    gpu.product: NVIDIA A100-SXM4-80GB
    gpu.vendor: nvidia
    kernel.version: 6.8.0-52-generic
    memory.total: 512Gi
    net.maxSpeed: 25000
    net.rdma: false
    net.rdmaPorts: 0
    numa.nodes: 1
    os.id: ubuntu
    runtime.cdi: true
    runtime.default: nvidia
    runtime.handlers: [nvidia, runc]
    runtime.name: containerd
    runtime.version: 2.1.4
    system.biosVersion: 2.4.1
    system.product: Simulated host
    system.serial: SIM-0001
    system.vendor: nodeward
    system.virtual: false
  gpus:
  - address: '0000:17:00.0'
    driver: nvidia
    memory: 80Gi
    pcieWidth: 16
    pods: []
    product: NVIDIA A100-SXM4-80GB
    serial: '1654923000023'
    uuid: GPU-e740b972-d517-5ec9-83bd-4262be5e5fa1
    vbios: 92.00.45.00.06
    vendor: nvidia
  - address: 0000:1f:00.0
    driver: nvidia
    memory: 80Gi
    pcieWidth: 16
    pods: []
    product: NVIDIA A100-SXM4-80GB
    serial: '1654923000031'
    uuid: GPU-d4c48456-fa71-573c-9a87-5b23c81e4bb7
    vbios: 92.00.45.00.06
    vendor: nvidia
  - address: '0000:27:00.0'
    driver: nvidia
    memory: 80Gi
    pcieWidth: 16
    pods: []
    product: NVIDIA A100-SXM4-80GB
    serial: '1654923000039'
    uuid: GPU-79042096-94a6-53be-b314-0cf7e1e7957f
    vbios: 92.00.45.00.06
    vendor: nvidia
  - address: 0000:2f:00.0
    driver: nvidia
    memory: 80Gi
    pcieWidth: 16
    pods: []
    problem: FatalXid
    product: NVIDIA A100-SXM4-80GB
    serial: '1654923000047'
    uuid: GPU-06d8d18d-d5ed-55b5-9852-715763ad1f2f
    vbios: 92.00.45.00.06
    vendor: nvidia
  remedies: [RestartRuntime, ResetGPU, Reboot]
  time: '2026-12-26T09:21:36.077641Z'
---
apiVersion: nodeward.io/v1alpha1
kind: NodeReport
metadata: {name: suspect}
status:
  bootID: 1d73959d-00d4-4529-bebb-3d10700e95e5
  checks:
  - {hint: reboot the node to load the new kernel module, message: 'the NVIDIA library is 580.65.06, but
      the loaded kernel module is 570.124.06', name: gpu.driver, reason: DriverMismatch, remedy: Reboot,
    run: 18f4c34f60e219ea, status: Fail}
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
  - {hint: '', message: the PCIe links are x16, name: gpu.links, reason: LinksUp, status: Pass}
  - {hint: see gpu.driver, message: no GPU can be asked about its clocks, name: gpu.throttling, reason: NeedsDriver,
    status: Unknown}
  - {hint: '', message: the host has no RDMA port, name: rdma.ports, reason: NoRdma, status: Skipped}
  - {hint: '', message: no error is logged for nvme0n1p1 (/var/lib/kubelet), name: disk.health, reason: DisksLive,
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
    gpu.count: 4
    gpu.vendor: nvidia
    kernel.version: 6.8.0-52-generic
    memory.total: 512Gi
    net.maxSpeed: 25000
    net.rdma: false
    net.rdmaPorts: 0
    numa.nodes: 1
    os.id: ubuntu
    runtime.cdi: true
    runtime.default: nvidia
    runtime.handlers: [nvidia, runc]
    runtime.name: containerd
    runtime.version: 2.1.4
    system.biosVersion: 2.4.1
    system.product: Simulated host
    system.serial: SIM-0001
    system.vendor: nodeward
    system.virtual: false
  gpus:
  - {address: '0000:17:00.0', driver: nvidia, pcieWidth: 16, vendor: nvidia}
  - {address: '0000:1f:00.0', driver: nvidia, pcieWidth: 16, vendor: nvidia}
  - {address: '0000:27:00.0', driver: nvidia, pcieWidth: 16, vendor: nvidia}
  - {address: '0000:2f:00.0', driver: nvidia, pcieWidth: 16, vendor: nvidia}
  remedies: [RestartRuntime, ResetGPU, Reboot]
  time: '2026-12-26T09:21:36.944921Z'
