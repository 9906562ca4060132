apiVersion: nodeward.io/v1alpha1
kind: NodeReport
metadata: {name: adopted}
status:
  bootID: f1525bcd-7498-4b39-a1ec-19e62f8cb563
  checks:
  - {hint: '', message: NVIDIA driver 570.124.06 answers, name: gpu.driver, reason: DriverReady, status: Pass}
  - {hint: '', message: 4 of 4 GPUs answer, name: gpu.devices, reason: DevicesAnswer, status: Pass}
  - {hint: '', message: no fault stands, name: gpu.health, reason: Healthy, status: Pass}
  - {harm: Starts, hint: 'run "nvidia-ctk runtime configure" for this runtime, then restart it', message: 'containerd
      has no NVIDIA handler in /etc/containerd/config.toml, and no NVIDIA CDI spec in /etc/cdi or /var/run/cdi',
    name: runtime.config, reason: NoNvidiaRuntime, run: 18f6fd9f8e2f8a32, status: Fail}
  - {hint: '', message: /etc/containerd/config.toml does not give containers the GPU, name: runtime.live,
    reason: NothingToCompare, status: Skipped}
  - {hint: '', message: 4 of 4 GPUs gave the right answer, name: gpu.compute, reason: ComputeCorrect,
    run: 18f6fd984db87b64, status: Pass}
  - {hint: '', message: the PCIe links are x16; 48 NVLinks are up, name: gpu.links, reason: LinksUp, status: Pass}
  - {hint: '', message: no GPU is in hardware slowdown, name: gpu.throttling, reason: FullSpeed, status: Pass}
  - {hint: '', message: the host has no RDMA port of its own, name: rdma.ports, reason: NoRdma, status: Skipped}
  - {hint: '', message: no error is logged for nvme0n1p1 (/var/lib/kubelet), name: disk.health, reason: DisksLive,
    status: Pass}
  - {hint: '', message: no uncorrected error since boot, name: host.memory, reason: MemorySound, status: Pass}
  - {hint: '', message: no fatal or unrecovered error since boot, name: host.pcie, reason: PcieSound,
    status: Pass}
  - {hint: '', message: the host shows no fan and no power supply, name: host.sensors, reason: NoSensors,
    status: Skipped}
  counts: {gpu.nvlinks: 48, net.rdmaGids: 0}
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
  time: '2027-01-02T15:32:42.911829Z'
---
apiVersion: nodeward.io/v1alpha1
kind: NodeReport
metadata: {name: drifted}
status:
  bootID: db82abe7-8d69-4791-8df0-28815340baf7
  checks:
  - {harm: Starts, hint: reboot the node to load the new kernel module, message: 'the NVIDIA library is
      580.65.06, but the loaded kernel module is 570.124.06', name: gpu.driver, reason: DriverMismatch,
    remedy: Reboot, run: 18f6fd9f49d478ff, status: Fail}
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
  - {hint: '', message: the host has no RDMA port of its own, name: rdma.ports, reason: NoRdma, status: Skipped}
  - {hint: '', message: no error is logged for nvme0n1p1 (/var/lib/kubelet), name: disk.health, reason: DisksLive,
    status: Pass}
  - {hint: '', message: no uncorrected error since boot, name: host.memory, reason: MemorySound, status: Pass}
  - {hint: '', message: no fatal or unrecovered error since boot, name: host.pcie, reason: PcieSound,
    status: Pass}
  - {hint: '', message: the host shows no fan and no power supply, name: host.sensors, reason: NoSensors,
    status: Skipped}
  counts: {net.rdmaGids: 0}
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
  time: '2027-01-02T15:32:41.768915Z'
---
apiVersion: nodeward.io/v1alpha1
kind: NodeReport
metadata: {name: held}
status:
  bootID: boot-1
  checks:
  - {name: gpu.driver, status: Pass}
  - {name: gpu.devices, status: Pass}
  - {name: gpu.health, status: Pass}
  - {name: runtime.config, status: Pass}
  - {name: runtime.live, status: Pass}
  - {name: disk.health, status: Pass}
  - {name: host.memory, status: Pass}
  - {name: host.pcie, status: Pass}
  facts: {arch: amd64, disk.type: ssd, gpu.count: 4, gpu.driverVersion: 535.104.05, gpu.product: Tesla
      T4}
  gpus:
  - {address: '0000:00:00.0', serial: held-1, vendor: nvidia}
  - {address: '0000:01:00.0', vendor: nvidia}
  - {address: '0000:02:00.0', vendor: nvidia}
  - {address: '0000:03:00.0', vendor: nvidia}
  remedies: [Reboot]
  time: '2027-01-02T15:32:41.811289+00:00'
---
apiVersion: nodeward.io/v1alpha1
kind: NodeReport
metadata: {name: in-line}
status:
  bootID: boot-1
  checks:
  - {name: gpu.driver, status: Pass}
  - {name: gpu.devices, status: Pass}
  - {name: gpu.health, status: Pass}
  - {name: runtime.config, status: Pass}
  - {name: runtime.live, status: Pass}
  - {name: disk.health, status: Pass}
  - {name: host.memory, status: Pass}
  - {name: host.pcie, status: Pass}
  facts: {arch: amd64, disk.type: ssd, gpu.count: 4, gpu.driverVersion: 535.104.05, gpu.product: Tesla
      T4}
  gpus:
  - {address: '0000:00:00.0', serial: in-line-1, vendor: nvidia}
  - {address: '0000:01:00.0', vendor: nvidia}
  - {address: '0000:02:00.0', vendor: nvidia}
  - {address: '0000:03:00.0', vendor: nvidia}
  remedies: [Reboot]
  time: '2027-01-02T15:32:41.881905+00:00'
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
  - {name: disk.health, status: Pass}
  - {name: host.memory, status: Pass}
  - {name: host.pcie, status: Pass}
  facts: {arch: amd64, disk.type: ssd, gpu.count: 4, gpu.driverVersion: 535.104.05, gpu.product: Tesla
      T4}
  gpus:
  - {address: '0000:00:00.0', vendor: nvidia}
  - {address: '0000:01:00.0', vendor: nvidia}
  - {address: '0000:02:00.0', vendor: nvidia}
  - {address: '0000:03:00.0', vendor: nvidia}
  time: '2027-01-02T15:32:11.931155+00:00'
---
apiVersion: nodeward.io/v1alpha1
kind: NodeReport
metadata: {name: ready}
status:
  bootID: 4cf6adf6-0e28-46ba-8512-1e75c4d627ce
  checks:
  - {hint: '', message: NVIDIA driver 570.124.06 answers, name: gpu.driver, reason: DriverReady, status: Pass}
  - {hint: '', message: 4 of 4 GPUs answer, name: gpu.devices, reason: DevicesAnswer, status: Pass}
  - {hint: '', message: no fault stands, name: gpu.health, reason: Healthy, status: Pass}
  - {hint: '', message: the handler "nvidia" in /etc/containerd/config.toml runs /usr/bin/nvidia-container-runtime,
    name: runtime.config, reason: NvidiaHandler, status: Pass}
  - {hint: '', message: containerd at /run/containerd/containerd.sock runs with the GPU settings of /etc/containerd/config.toml,
    name: runtime.live, reason: DaemonAgrees, status: Pass}
  - {hint: '', message: 4 of 4 GPUs gave the right answer, name: gpu.compute, reason: ComputeCorrect,
    run: 18f6fd984e41c6a4, status: Pass}
  - {hint: '', message: the PCIe links are x16; 48 NVLinks are up, name: gpu.links, reason: LinksUp, status: Pass}
  - {hint: '', message: no GPU is in hardware slowdown, name: gpu.throttling, reason: FullSpeed, status: Pass}
  - {hint: '', message: the host has no RDMA port of its own, name: rdma.ports, reason: NoRdma, status: Skipped}
  - {hint: '', message: no error is logged for nvme0n1p1 (/var/lib/kubelet), name: disk.health, reason: DisksLive,
    status: Pass}
  - {hint: '', message: no uncorrected error since boot, name: host.memory, reason: MemorySound, status: Pass}
  - {hint: '', message: no fatal or unrecovered error since boot, name: host.pcie, reason: PcieSound,
    status: Pass}
  - {hint: '', message: the host shows no fan and no power supply, name: host.sensors, reason: NoSensors,
    status: Skipped}
  counts: {gpu.nvlinks: 48, net.rdmaGids: 0}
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
  time: '2027-01-02T15:32:11.869966Z'
---
apiVersion: nodeward.io/v1alpha1
kind: NodeReport
metadata: {name: rebooting}
status:
  bootID: c14ce5d5-df2d-4775-8c70-8f902d24e900
  checks:
  - {harm: Starts, hint: reboot the node to load the new kernel module, message: 'the NVIDIA library is
      580.65.06, but the loaded kernel module is 570.124.06', name: gpu.driver, reason: DriverMismatch,
    remedy: Reboot, run: 18f6fd9993fb196d, status: Fail}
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
  - {hint: '', message: the host has no RDMA port of its own, name: rdma.ports, reason: NoRdma, status: Skipped}
  - {hint: '', message: no error is logged for nvme0n1p1 (/var/lib/kubelet), name: disk.health, reason: DisksLive,
    status: Pass}
  - {hint: '', message: no uncorrected error since boot, name: host.memory, reason: MemorySound, status: Pass}
  - {hint: '', message: no fatal or unrecovered error since boot, name: host.pcie, reason: PcieSound,
    status: Pass}
  - {hint: '', message: the host shows no fan and no power supply, name: host.sensors, reason: NoSensors,
    status: Skipped}
  counts: {net.rdmaGids: 0}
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
  repair: {id: repair-10809c798a7b9d42, message: rebooting, result: Running}
  time: '2027-01-02T15:32:17.289064Z'
---
apiVersion: nodeward.io/v1alpha1
kind: NodeReport
metadata: {name: refused}
status:
  bootID: 5c373f21-84c2-4dcf-ac96-c1e9771c15a6
  checks:
  - {harm: Starts, hint: 'install the NVIDIA driver, or let the GPU Operator install it', message: 'no
      NVIDIA driver is installed for the GPU at 0000:17:00.0', name: gpu.driver, reason: DriverNotInstalled,
    run: 18f6fd9f52b8cd7b, status: Fail}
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
  - {hint: '', message: the host has no RDMA port of its own, name: rdma.ports, reason: NoRdma, status: Skipped}
  - {hint: '', message: no error is logged for nvme0n1p1 (/var/lib/kubelet), name: disk.health, reason: DisksLive,
    status: Pass}
  - {hint: '', message: no uncorrected error since boot, name: host.memory, reason: MemorySound, status: Pass}
  - {hint: '', message: no fatal or unrecovered error since boot, name: host.pcie, reason: PcieSound,
    status: Pass}
  - {hint: '', message: the host shows no fan and no power supply, name: host.sensors, reason: NoSensors,
    status: Skipped}
  counts: {net.rdmaGids: 0}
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
  obstacles: {ResetGPU: 'the host has no nvidia-smi, which a GPU reset needs; install it'}
  remedies: [RestartRuntime, ResetGPU, Reboot]
  time: '2027-01-02T15:32:41.922552Z'
---
apiVersion: nodeward.io/v1alpha1
kind: NodeReport
metadata: {name: repaired}
status:
  bootID: 52e5e40d-1e8a-4de1-8c0a-44cadf6f26e4
  checks:
  - {hint: '', message: NVIDIA driver 570.124.06 answers, name: gpu.driver, reason: DriverReady, status: Pass}
  - {hint: '', message: 4 of 4 GPUs answer, name: gpu.devices, reason: DevicesAnswer, status: Pass}
  - {hint: '', message: no fault stands, name: gpu.health, reason: Healthy, status: Pass}
  - {hint: '', message: the handler "nvidia" in /etc/containerd/config.toml runs /usr/bin/nvidia-container-runtime,
    name: runtime.config, reason: NvidiaHandler, status: Pass}
  - {hint: '', message: containerd at /run/containerd/containerd.sock runs with the GPU settings of /etc/containerd/config.toml,
    name: runtime.live, reason: DaemonAgrees, status: Pass}
  - {hint: '', message: 4 of 4 GPUs gave the right answer, name: gpu.compute, reason: ComputeCorrect,
    run: 18f6fd99cd436789, status: Pass}
  - {hint: '', message: the PCIe links are x16; 48 NVLinks are up, name: gpu.links, reason: LinksUp, status: Pass}
  - {hint: '', message: no GPU is in hardware slowdown, name: gpu.throttling, reason: FullSpeed, status: Pass}
  - {hint: '', message: the host has no RDMA port of its own, name: rdma.ports, reason: NoRdma, status: Skipped}
  - {hint: '', message: no error is logged for nvme0n1p1 (/var/lib/kubelet), name: disk.health, reason: DisksLive,
    status: Pass}
  - {hint: '', message: no uncorrected error since boot, name: host.memory, reason: MemorySound, status: Pass}
  - {hint: '', message: no fatal or unrecovered error since boot, name: host.pcie, reason: PcieSound,
    status: Pass}
  - {hint: '', message: the host shows no fan and no power supply, name: host.sensors, reason: NoSensors,
    status: Skipped}
  counts: {gpu.nvlinks: 48, net.rdmaGids: 0}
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
  repair: {id: repair-48410dc8e67469ad, message: 'reset 0000:2f:00.0', result: Succeeded}
  time: '2027-01-02T15:32:18.211765Z'
---
apiVersion: nodeward.io/v1alpha1
kind: NodeReport
metadata: {name: retired}
status:
  bootID: dbc3c1d2-33e4-472f-84bd-2e51372b6bc8
  checks:
  - {hint: '', message: NVIDIA driver 570.124.06 answers, name: gpu.driver, reason: DriverReady, status: Pass}
  - {hint: '', message: 4 of 4 GPUs answer, name: gpu.devices, reason: DevicesAnswer, status: Pass}
  - devices:
    - {address: '0000:2f:00.0', uuid: GPU-06d8d18d-d5ed-55b5-9852-715763ad1f2f}
    harm: GPUs
    hint: reset the GPU or reboot the node; if it recurs, have the GPU replaced
    kernelLines: ['NVRM: Xid (PCI:0000:2f:00): 119, pid=4242, name=python, Timeout waiting for RPC response
        from GSP!']
    message: the kernel logged XID 119 (GSP firmware timed out) for 0000:2f:00.0 at 2027-01-02T15:32:19Z
    name: gpu.health
    reason: FatalXid
    remedy: ResetGPU
    run: 18f6fd9fd0ff3adf
    status: Fail
  - {hint: '', message: the handler "nvidia" in /etc/containerd/config.toml runs /usr/bin/nvidia-container-runtime,
    name: runtime.config, reason: NvidiaHandler, status: Pass}
  - {hint: '', message: containerd at /run/containerd/containerd.sock runs with the GPU settings of /etc/containerd/config.toml,
    name: runtime.live, reason: DaemonAgrees, status: Pass}
  - {hint: nothing; the kernel runs once the GPU is idle and healthy, message: 'GPU 0000:17:00.0 has not
      been idle and healthy yet', name: gpu.compute, reason: ComputeWaiting, status: Unknown}
  - {hint: '', message: the PCIe links are x16; 48 NVLinks are up, name: gpu.links, reason: LinksUp, status: Pass}
  - {hint: '', message: no GPU is in hardware slowdown, name: gpu.throttling, reason: FullSpeed, status: Pass}
  - {hint: '', message: the host has no RDMA port of its own, name: rdma.ports, reason: NoRdma, status: Skipped}
  - {hint: '', message: no error is logged for nvme0n1p1 (/var/lib/kubelet), name: disk.health, reason: DisksLive,
    status: Pass}
  - {hint: '', message: no uncorrected error since boot, name: host.memory, reason: MemorySound, status: Pass}
  - {hint: '', message: no fatal or unrecovered error since boot, name: host.pcie, reason: PcieSound,
    status: Pass}
  - {hint: '', message: the host shows no fan and no power supply, name: host.sensors, reason: NoSensors,
    status: Skipped}
  counts: {gpu.nvlinks: 48, net.rdmaGids: 0}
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
    counters: {eccCorrectableLifetime: 0, eccCorrectableSinceReset: 0, eccUncorrectableLifetime: 0, eccUncorrectableSinceReset: 0,
      remapFailed: 0, remapPending: 0, remappedRowsCorrectable: 0, remappedRowsUncorrectable: 0}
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
  time: '2027-01-02T15:32:44.036317Z'
---
apiVersion: nodeward.io/v1alpha1
kind: NodeReport
metadata: {name: returned}
status:
  bootID: boot-1
  checks:
  - {name: gpu.driver, status: Pass}
  - {name: gpu.devices, status: Pass}
  - {name: gpu.health, status: Pass}
  - {name: runtime.config, status: Pass}
  - {name: runtime.live, status: Pass}
  - {name: disk.health, status: Pass}
  - {name: host.memory, status: Pass}
  - {name: host.pcie, status: Pass}
  facts: {arch: amd64, disk.type: ssd, gpu.count: 4, gpu.driverVersion: 535.104.05, gpu.product: Tesla
      T4}
  gpus:
  - {address: '0000:00:00.0', serial: returned-1, vendor: nvidia}
  - {address: '0000:01:00.0', vendor: nvidia}
  - {address: '0000:02:00.0', vendor: nvidia}
  - {address: '0000:03:00.0', vendor: nvidia}
  remedies: [Reboot]
  time: '2027-01-02T15:32:41.840363+00:00'
---
apiVersion: nodeward.io/v1alpha1
kind: NodeReport
metadata: {name: suspect}
status:
  bootID: 54815773-d056-4377-aead-e34f43402557
  checks:
  - {harm: Starts, hint: reboot the node to load the new kernel module, message: 'the NVIDIA library is
      580.65.06, but the loaded kernel module is 570.124.06', name: gpu.driver, reason: DriverMismatch,
    remedy: Reboot, run: 18f6fd9f968c180c, status: Fail}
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
  - {hint: '', message: the host has no RDMA port of its own, name: rdma.ports, reason: NoRdma, status: Skipped}
  - {hint: '', message: no error is logged for nvme0n1p1 (/var/lib/kubelet), name: disk.health, reason: DisksLive,
    status: Pass}
  - {hint: '', message: no uncorrected error since boot, name: host.memory, reason: MemorySound, status: Pass}
  - {hint: '', message: no fatal or unrecovered error since boot, name: host.pcie, reason: PcieSound,
    status: Pass}
  - {hint: '', message: the host shows no fan and no power supply, name: host.sensors, reason: NoSensors,
    status: Skipped}
  counts: {net.rdmaGids: 0}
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
  time: '2027-01-02T15:32:43.065963Z'
---
apiVersion: nodeward.io/v1alpha1
kind: NodeReport
metadata: {name: waived}
status:
  bootID: boot-1
  checks:
  - {hint: fix, message: gpu.driver broke, name: gpu.driver, reason: Broken, status: Fail}
  - {name: gpu.devices, status: Pass}
  - {name: gpu.health, status: Pass}
  - {name: runtime.config, status: Pass}
  - {name: runtime.live, status: Pass}
  - {name: disk.health, status: Pass}
  - {name: host.memory, status: Pass}
  - {name: host.pcie, status: Pass}
  facts: {arch: amd64, disk.type: ssd, gpu.count: 4, gpu.driverVersion: 535.104.05, gpu.product: Tesla
      T4}
  gpus:
  - {address: '0000:00:00.0', vendor: nvidia}
  - {address: '0000:01:00.0', vendor: nvidia}
  - {address: '0000:02:00.0', vendor: nvidia}
  - {address: '0000:03:00.0', vendor: nvidia}
  time: '2027-01-02T15:32:42.150692+00:00'
