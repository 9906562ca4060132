# Made by `scripts/generate`. Edit the code there, not this file.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodepools.nodeward.io
spec:
  group: nodeward.io
  scope: Cluster
  names:
    kind: NodePool
    plural: nodepools
    singular: nodepool
    shortNames:
    - nwp
    categories:
    - nodeward
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Nodes
      type: integer
      jsonPath: .status.nodes
    - name: Ready
      type: integer
      jsonPath: .status.ready
    - name: Refused
      type: integer
      jsonPath: .status.refused
    - name: Suspect
      type: integer
      jsonPath: .status.suspect
    - name: Drifted
      type: integer
      jsonPath: .status.drifted
    - name: GPUs
      type: integer
      jsonPath: .status.gpus
    - name: Status
      type: string
      jsonPath: .status.headline
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        description: A set of nodes, the hardware they must prove, and the labels and taints they get.
        properties:
          spec:
            type: object
            description: Which nodes are members, what they must pass, and what they get.
            properties:
              nodeSelector:
                type: object
                description: 'A standard label selector. Labels that nodeward added are ignored. Default:
                  every worker.'
                properties:
                  matchLabels:
                    type: object
                    description: Labels that must be there.
                    maxProperties: 32
                    additionalProperties:
                      type: string
                      description: A label value.
                      maxLength: 128
                      x-kubernetes-validations:
                      - rule: self.matches('^(([A-Za-z0-9][-A-Za-z0-9_.]{0,61})?[A-Za-z0-9])?$')
                        message: a label value has at most 63 letters, digits, -, _ or ., and starts and
                          ends with a letter or digit
                    x-kubernetes-validations:
                    - rule: self.all(k, !format.qualifiedName().validate(k).hasValue())
                      message: not a valid key; write a name of at most 63 letters, digits, -, _ or .,
                        with an optional DNS prefix, like example.com/name
                      messageExpression: '''%s: not a valid key; write a name of at most 63 letters, digits,
                        -, _ or ., with an optional DNS prefix, like example.com/name''.format([self.filter(k,
                        !(!format.qualifiedName().validate(k).hasValue()))[0]])'
                  matchExpressions:
                    type: array
                    description: All must hold.
                    maxItems: 16
                    items:
                      type: object
                      description: A test of one label.
                      properties:
                        key:
                          type: string
                          description: The label's key.
                          maxLength: 317
                          x-kubernetes-validations:
                          - rule: '!format.qualifiedName().validate(self).hasValue()'
                            message: not a valid key; write a name of at most 63 letters, digits, -, _
                              or ., with an optional DNS prefix, like example.com/name
                        operator:
                          type: string
                          description: How to test it.
                          maxLength: 12
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                        values:
                          type: array
                          description: The values for In and NotIn.
                          maxItems: 256
                          items:
                            type: string
                            description: A label value.
                            maxLength: 128
                            x-kubernetes-validations:
                            - rule: self.matches('^(([A-Za-z0-9][-A-Za-z0-9_.]{0,61})?[A-Za-z0-9])?$')
                              message: a label value has at most 63 letters, digits, -, _ or ., and starts
                                and ends with a letter or digit
                      required:
                      - key
                      - operator
                      x-kubernetes-validations:
                      - rule: 'self.operator in [''Exists'', ''DoesNotExist''] ? !has(self.values) ||
                          size(self.values) == 0 : has(self.values) && (self.operator in [''In'', ''NotIn'']
                          ? size(self.values) > 0 : size(self.values) == 1)'
                        message: Exists and DoesNotExist take no values, In and NotIn at least one, the
                          others exactly one
                        fieldPath: .values
              match:
                type: array
                description: The facts that make a node a member. All must hold.
                maxItems: 16
                items:
                  type: object
                  description: A test of one fact. A fact that could not be read admits no node and releases
                    none.
                  properties:
                    fact:
                      type: string
                      description: 'custom.<name>, or one of these:

                        arch (text): CPU architecture, as Kubernetes spells it: `amd64`, `arm64`

                        cpu.vendor (text): CPU maker: `intel`, `amd`, `arm`

                        cpu.model (text): CPU model name

                        cpu.count (integer): Logical CPUs that are online

                        cpu.features (list): CPU feature flags, such as `avx512f`

                        memory.total (quantity): Installed memory, so a 256 GiB machine is `256Gi`

                        numa.nodes (integer): NUMA nodes that have CPUs

                        kernel.version (version): Kernel release

                        os.id (text): `ID` in os-release, such as `ubuntu`

                        system.vendor (text): The machine''s maker, from DMI

                        system.product (text): The machine''s model, from DMI

                        system.serial (text): The machine''s serial number, from DMI

                        system.biosVersion (text): The version of its firmware, from DMI

                        system.virtual (boolean): Whether this is a virtual machine

                        disk.type (text): `ssd` or `hdd`: the disks behind the kubelet''s folder

                        disk.transport (text): How those disks attach: `nvme`, `sata`, `sas`, `virtio`

                        disk.types (list): The types of every local disk

                        disk.size (quantity): Size of the device behind the kubelet''s folder

                        net.rdma (boolean): Whether an RDMA device is present. Azure''s network VF is
                        none

                        net.rdmaPorts (integer): The machine''s own RDMA ports that are active

                        net.rdmaRate (integer): The rate of the slowest active RDMA port, in Gbit/s

                        net.maxSpeed (integer): The fastest physical link, in Mbit/s

                        runtime.name (text): `containerd` or `cri-o`

                        runtime.version (version): The running daemon''s version

                        runtime.handlers (list): Runtime handlers, such as `runc` and `nvidia`

                        runtime.default (text): The default runtime handler

                        runtime.cdi (boolean): Whether the runtime has CDI turned on

                        gpu.count (integer): GPUs on the PCI bus; needs no driver

                        gpu.vendor (text): `nvidia`, `amd` or `intel`

                        gpu.product (text): GPU model, as the driver names it

                        gpu.memory (quantity): Memory of the smallest GPU

                        gpu.family (text): Architecture, such as `ampere`, `hopper` or `cdna3`

                        gpu.computeCapability (version): Lowest CUDA compute capability, such as `8.0`

                        gpu.driverVersion (version): The GPU driver''s version

                        gpu.cudaVersion (version): Newest CUDA version that the driver supports

                        gpu.mig (boolean): Whether any GPU is in MIG mode

                        gpu.nvlinks (integer): NVLinks that are up, over all GPUs; absent in MIG mode'
                      maxLength: 63
                      x-kubernetes-validations:
                      - rule: self in ['arch', 'cpu.vendor', 'cpu.model', 'cpu.count', 'cpu.features',
                          'memory.total', 'numa.nodes', 'kernel.version', 'os.id', 'system.vendor', 'system.product',
                          'system.serial', 'system.biosVersion', 'system.virtual', 'disk.type', 'disk.transport',
                          'disk.types', 'disk.size', 'net.rdma', 'net.rdmaPorts', 'net.rdmaRate', 'net.maxSpeed',
                          'runtime.name', 'runtime.version', 'runtime.handlers', 'runtime.default', 'runtime.cdi',
                          'gpu.count', 'gpu.vendor', 'gpu.product', 'gpu.memory', 'gpu.family', 'gpu.computeCapability',
                          'gpu.driverVersion', 'gpu.cudaVersion', 'gpu.mig', 'gpu.nvlinks'] || self.matches('^custom[.][A-Za-z0-9][-A-Za-z0-9_.]{0,47}$')
                        message: unknown fact; kubectl explain nwp.spec.match.fact lists them
                    operator:
                      type: string
                      description: Comparison follows the fact's type. Text ignores case; a version compares
                        on as many parts as the value has; a list is In when any of its items is.
                      maxLength: 12
                      enum:
                      - In
                      - NotIn
                      - Exists
                      - DoesNotExist
                      - Gt
                      - Gte
                      - Lt
                      - Lte
                    values:
                      type: array
                      description: What to compare with, in quotes.
                      maxItems: 32
                      items:
                        type: string
                        description: A value.
                        maxLength: 128
                  required:
                  - fact
                  - operator
                  x-kubernetes-validations:
                  - rule: 'self.operator in [''Exists'', ''DoesNotExist''] ? !has(self.values) || size(self.values)
                      == 0 : has(self.values) && (self.operator in [''In'', ''NotIn''] ? size(self.values)
                      > 0 : size(self.values) == 1)'
                    message: Exists and DoesNotExist take no values, In and NotIn at least one, the others
                      exactly one
                    fieldPath: .values
                  - rule: '!(self.operator in [''Gt'', ''Gte'', ''Lt'', ''Lte'']) || !(self.fact in [''arch'',
                      ''cpu.vendor'', ''cpu.model'', ''cpu.features'', ''os.id'', ''system.vendor'', ''system.product'',
                      ''system.serial'', ''system.biosVersion'', ''system.virtual'', ''disk.type'', ''disk.transport'',
                      ''disk.types'', ''net.rdma'', ''runtime.name'', ''runtime.handlers'', ''runtime.default'',
                      ''runtime.cdi'', ''gpu.vendor'', ''gpu.product'', ''gpu.family'', ''gpu.mig''])'
                    message: this fact has no order; use In or NotIn
                    messageExpression: '''%s: this fact has no order; use In or NotIn''.format([self.fact])'
                    fieldPath: .operator
                  - rule: '!(self.fact in [''cpu.count'', ''numa.nodes'', ''net.rdmaPorts'', ''net.rdmaRate'',
                      ''net.maxSpeed'', ''gpu.count'', ''gpu.nvlinks'']) || !has(self.values) || self.values.all(v,
                      v.matches(''^[0-9]+$''))'
                    message: this fact takes whole numbers
                    messageExpression: '''%s: this fact takes whole numbers''.format([self.fact])'
                    fieldPath: .values
                  - rule: '!(self.fact in [''memory.total'', ''disk.size'', ''gpu.memory'']) || !has(self.values)
                      || self.values.all(v, v.matches(''^([0-9]+([.][0-9]+)?)([KMGTPE]i|[kMGTPE])?$''))'
                    message: this fact takes quantities, like 256Gi
                    messageExpression: '''%s: this fact takes quantities, like 256Gi''.format([self.fact])'
                    fieldPath: .values
                  - rule: '!(self.fact in [''kernel.version'', ''runtime.version'', ''gpu.computeCapability'',
                      ''gpu.driverVersion'', ''gpu.cudaVersion'']) || !has(self.values) || self.values.all(v,
                      v.matches(''^v?[0-9]+([.][0-9]+)*$''))'
                    message: this fact takes versions, like 535.104
                    messageExpression: '''%s: this fact takes versions, like 535.104''.format([self.fact])'
                    fieldPath: .values
                  - rule: '!(self.fact in [''system.virtual'', ''net.rdma'', ''runtime.cdi'', ''gpu.mig''])
                      || !has(self.values) || self.values.all(v, v.matches(''^(?i)(true|false)$''))'
                    message: this fact takes true or false, in quotes
                    messageExpression: '''%s: this fact takes true or false, in quotes''.format([self.fact])'
                    fieldPath: .values
              matchAny:
                type: array
                description: Alternatives, of which one must hold, beside match.
                maxItems: 8
                items:
                  type: object
                  description: One alternative.
                  properties:
                    match:
                      type: array
                      description: All must hold.
                      maxItems: 16
                      items:
                        type: object
                        description: A test of one fact. A fact that could not be read admits no node
                          and releases none.
                        properties:
                          fact:
                            type: string
                            description: 'custom.<name>, or one of these:

                              arch (text): CPU architecture, as Kubernetes spells it: `amd64`, `arm64`

                              cpu.vendor (text): CPU maker: `intel`, `amd`, `arm`

                              cpu.model (text): CPU model name

                              cpu.count (integer): Logical CPUs that are online

                              cpu.features (list): CPU feature flags, such as `avx512f`

                              memory.total (quantity): Installed memory, so a 256 GiB machine is `256Gi`

                              numa.nodes (integer): NUMA nodes that have CPUs

                              kernel.version (version): Kernel release

                              os.id (text): `ID` in os-release, such as `ubuntu`

                              system.vendor (text): The machine''s maker, from DMI

                              system.product (text): The machine''s model, from DMI

                              system.serial (text): The machine''s serial number, from DMI

                              system.biosVersion (text): The version of its firmware, from DMI

                              system.virtual (boolean): Whether this is a virtual machine

                              disk.type (text): `ssd` or `hdd`: the disks behind the kubelet''s folder

                              disk.transport (text): How those disks attach: `nvme`, `sata`, `sas`, `virtio`

                              disk.types (list): The types of every local disk

                              disk.size (quantity): Size of the device behind the kubelet''s folder

                              net.rdma (boolean): Whether an RDMA device is present. Azure''s network
                              VF is none

                              net.rdmaPorts (integer): The machine''s own RDMA ports that are active

                              net.rdmaRate (integer): The rate of the slowest active RDMA port, in Gbit/s

                              net.maxSpeed (integer): The fastest physical link, in Mbit/s

                              runtime.name (text): `containerd` or `cri-o`

                              runtime.version (version): The running daemon''s version

                              runtime.handlers (list): Runtime handlers, such as `runc` and `nvidia`

                              runtime.default (text): The default runtime handler

                              runtime.cdi (boolean): Whether the runtime has CDI turned on

                              gpu.count (integer): GPUs on the PCI bus; needs no driver

                              gpu.vendor (text): `nvidia`, `amd` or `intel`

                              gpu.product (text): GPU model, as the driver names it

                              gpu.memory (quantity): Memory of the smallest GPU

                              gpu.family (text): Architecture, such as `ampere`, `hopper` or `cdna3`

                              gpu.computeCapability (version): Lowest CUDA compute capability, such as
                              `8.0`

                              gpu.driverVersion (version): The GPU driver''s version

                              gpu.cudaVersion (version): Newest CUDA version that the driver supports

                              gpu.mig (boolean): Whether any GPU is in MIG mode

                              gpu.nvlinks (integer): NVLinks that are up, over all GPUs; absent in MIG
                              mode'
                            maxLength: 63
                            x-kubernetes-validations:
                            - rule: self in ['arch', 'cpu.vendor', 'cpu.model', 'cpu.count', 'cpu.features',
                                'memory.total', 'numa.nodes', 'kernel.version', 'os.id', 'system.vendor',
                                'system.product', 'system.serial', 'system.biosVersion', 'system.virtual',
                                'disk.type', 'disk.transport', 'disk.types', 'disk.size', 'net.rdma',
                                'net.rdmaPorts', 'net.rdmaRate', 'net.maxSpeed', 'runtime.name', 'runtime.version',
                                'runtime.handlers', 'runtime.default', 'runtime.cdi', 'gpu.count', 'gpu.vendor',
                                'gpu.product', 'gpu.memory', 'gpu.family', 'gpu.computeCapability', 'gpu.driverVersion',
                                'gpu.cudaVersion', 'gpu.mig', 'gpu.nvlinks'] || self.matches('^custom[.][A-Za-z0-9][-A-Za-z0-9_.]{0,47}$')
                              message: unknown fact; kubectl explain nwp.spec.match.fact lists them
                          operator:
                            type: string
                            description: Comparison follows the fact's type. Text ignores case; a version
                              compares on as many parts as the value has; a list is In when any of its
                              items is.
                            maxLength: 12
                            enum:
                            - In
                            - NotIn
                            - Exists
                            - DoesNotExist
                            - Gt
                            - Gte
                            - Lt
                            - Lte
                          values:
                            type: array
                            description: What to compare with, in quotes.
                            maxItems: 32
                            items:
                              type: string
                              description: A value.
                              maxLength: 128
                        required:
                        - fact
                        - operator
                        x-kubernetes-validations:
                        - rule: 'self.operator in [''Exists'', ''DoesNotExist''] ? !has(self.values) ||
                            size(self.values) == 0 : has(self.values) && (self.operator in [''In'', ''NotIn'']
                            ? size(self.values) > 0 : size(self.values) == 1)'
                          message: Exists and DoesNotExist take no values, In and NotIn at least one,
                            the others exactly one
                          fieldPath: .values
                        - rule: '!(self.operator in [''Gt'', ''Gte'', ''Lt'', ''Lte'']) || !(self.fact
                            in [''arch'', ''cpu.vendor'', ''cpu.model'', ''cpu.features'', ''os.id'',
                            ''system.vendor'', ''system.product'', ''system.serial'', ''system.biosVersion'',
                            ''system.virtual'', ''disk.type'', ''disk.transport'', ''disk.types'', ''net.rdma'',
                            ''runtime.name'', ''runtime.handlers'', ''runtime.default'', ''runtime.cdi'',
                            ''gpu.vendor'', ''gpu.product'', ''gpu.family'', ''gpu.mig''])'
                          message: this fact has no order; use In or NotIn
                          messageExpression: '''%s: this fact has no order; use In or NotIn''.format([self.fact])'
                          fieldPath: .operator
                        - rule: '!(self.fact in [''cpu.count'', ''numa.nodes'', ''net.rdmaPorts'', ''net.rdmaRate'',
                            ''net.maxSpeed'', ''gpu.count'', ''gpu.nvlinks'']) || !has(self.values) ||
                            self.values.all(v, v.matches(''^[0-9]+$''))'
                          message: this fact takes whole numbers
                          messageExpression: '''%s: this fact takes whole numbers''.format([self.fact])'
                          fieldPath: .values
                        - rule: '!(self.fact in [''memory.total'', ''disk.size'', ''gpu.memory'']) ||
                            !has(self.values) || self.values.all(v, v.matches(''^([0-9]+([.][0-9]+)?)([KMGTPE]i|[kMGTPE])?$''))'
                          message: this fact takes quantities, like 256Gi
                          messageExpression: '''%s: this fact takes quantities, like 256Gi''.format([self.fact])'
                          fieldPath: .values
                        - rule: '!(self.fact in [''kernel.version'', ''runtime.version'', ''gpu.computeCapability'',
                            ''gpu.driverVersion'', ''gpu.cudaVersion'']) || !has(self.values) || self.values.all(v,
                            v.matches(''^v?[0-9]+([.][0-9]+)*$''))'
                          message: this fact takes versions, like 535.104
                          messageExpression: '''%s: this fact takes versions, like 535.104''.format([self.fact])'
                          fieldPath: .values
                        - rule: '!(self.fact in [''system.virtual'', ''net.rdma'', ''runtime.cdi'', ''gpu.mig''])
                            || !has(self.values) || self.values.all(v, v.matches(''^(?i)(true|false)$''))'
                          message: this fact takes true or false, in quotes
                          messageExpression: '''%s: this fact takes true or false, in quotes''.format([self.fact])'
                          fieldPath: .values
                  required:
                  - match
              require:
                type: array
                description: A member that misses one of these is refused, not ignored.
                maxItems: 16
                items:
                  type: object
                  description: A test of one fact. A fact that could not be read admits no node and releases
                    none.
                  properties:
                    fact:
                      type: string
                      description: 'custom.<name>, or one of these:

                        arch (text): CPU architecture, as Kubernetes spells it: `amd64`, `arm64`

                        cpu.vendor (text): CPU maker: `intel`, `amd`, `arm`

                        cpu.model (text): CPU model name

                        cpu.count (integer): Logical CPUs that are online

                        cpu.features (list): CPU feature flags, such as `avx512f`

                        memory.total (quantity): Installed memory, so a 256 GiB machine is `256Gi`

                        numa.nodes (integer): NUMA nodes that have CPUs

                        kernel.version (version): Kernel release

                        os.id (text): `ID` in os-release, such as `ubuntu`

                        system.vendor (text): The machine''s maker, from DMI

                        system.product (text): The machine''s model, from DMI

                        system.serial (text): The machine''s serial number, from DMI

                        system.biosVersion (text): The version of its firmware, from DMI

                        system.virtual (boolean): Whether this is a virtual machine

                        disk.type (text): `ssd` or `hdd`: the disks behind the kubelet''s folder

                        disk.transport (text): How those disks attach: `nvme`, `sata`, `sas`, `virtio`

                        disk.types (list): The types of every local disk

                        disk.size (quantity): Size of the device behind the kubelet''s folder

                        net.rdma (boolean): Whether an RDMA device is present. Azure''s network VF is
                        none

                        net.rdmaPorts (integer): The machine''s own RDMA ports that are active

                        net.rdmaRate (integer): The rate of the slowest active RDMA port, in Gbit/s

                        net.maxSpeed (integer): The fastest physical link, in Mbit/s

                        runtime.name (text): `containerd` or `cri-o`

                        runtime.version (version): The running daemon''s version

                        runtime.handlers (list): Runtime handlers, such as `runc` and `nvidia`

                        runtime.default (text): The default runtime handler

                        runtime.cdi (boolean): Whether the runtime has CDI turned on

                        gpu.count (integer): GPUs on the PCI bus; needs no driver

                        gpu.vendor (text): `nvidia`, `amd` or `intel`

                        gpu.product (text): GPU model, as the driver names it

                        gpu.memory (quantity): Memory of the smallest GPU

                        gpu.family (text): Architecture, such as `ampere`, `hopper` or `cdna3`

                        gpu.computeCapability (version): Lowest CUDA compute capability, such as `8.0`

                        gpu.driverVersion (version): The GPU driver''s version

                        gpu.cudaVersion (version): Newest CUDA version that the driver supports

                        gpu.mig (boolean): Whether any GPU is in MIG mode

                        gpu.nvlinks (integer): NVLinks that are up, over all GPUs; absent in MIG mode'
                      maxLength: 63
                      x-kubernetes-validations:
                      - rule: self in ['arch', 'cpu.vendor', 'cpu.model', 'cpu.count', 'cpu.features',
                          'memory.total', 'numa.nodes', 'kernel.version', 'os.id', 'system.vendor', 'system.product',
                          'system.serial', 'system.biosVersion', 'system.virtual', 'disk.type', 'disk.transport',
                          'disk.types', 'disk.size', 'net.rdma', 'net.rdmaPorts', 'net.rdmaRate', 'net.maxSpeed',
                          'runtime.name', 'runtime.version', 'runtime.handlers', 'runtime.default', 'runtime.cdi',
                          'gpu.count', 'gpu.vendor', 'gpu.product', 'gpu.memory', 'gpu.family', 'gpu.computeCapability',
                          'gpu.driverVersion', 'gpu.cudaVersion', 'gpu.mig', 'gpu.nvlinks'] || self.matches('^custom[.][A-Za-z0-9][-A-Za-z0-9_.]{0,47}$')
                        message: unknown fact; kubectl explain nwp.spec.match.fact lists them
                    operator:
                      type: string
                      description: Comparison follows the fact's type. Text ignores case; a version compares
                        on as many parts as the value has; a list is In when any of its items is.
                      maxLength: 12
                      enum:
                      - In
                      - NotIn
                      - Exists
                      - DoesNotExist
                      - Gt
                      - Gte
                      - Lt
                      - Lte
                    values:
                      type: array
                      description: What to compare with, in quotes.
                      maxItems: 32
                      items:
                        type: string
                        description: A value.
                        maxLength: 128
                  required:
                  - fact
                  - operator
                  x-kubernetes-validations:
                  - rule: 'self.operator in [''Exists'', ''DoesNotExist''] ? !has(self.values) || size(self.values)
                      == 0 : has(self.values) && (self.operator in [''In'', ''NotIn''] ? size(self.values)
                      > 0 : size(self.values) == 1)'
                    message: Exists and DoesNotExist take no values, In and NotIn at least one, the others
                      exactly one
                    fieldPath: .values
                  - rule: '!(self.operator in [''Gt'', ''Gte'', ''Lt'', ''Lte'']) || !(self.fact in [''arch'',
                      ''cpu.vendor'', ''cpu.model'', ''cpu.features'', ''os.id'', ''system.vendor'', ''system.product'',
                      ''system.serial'', ''system.biosVersion'', ''system.virtual'', ''disk.type'', ''disk.transport'',
                      ''disk.types'', ''net.rdma'', ''runtime.name'', ''runtime.handlers'', ''runtime.default'',
                      ''runtime.cdi'', ''gpu.vendor'', ''gpu.product'', ''gpu.family'', ''gpu.mig''])'
                    message: this fact has no order; use In or NotIn
                    messageExpression: '''%s: this fact has no order; use In or NotIn''.format([self.fact])'
                    fieldPath: .operator
                  - rule: '!(self.fact in [''cpu.count'', ''numa.nodes'', ''net.rdmaPorts'', ''net.rdmaRate'',
                      ''net.maxSpeed'', ''gpu.count'', ''gpu.nvlinks'']) || !has(self.values) || self.values.all(v,
                      v.matches(''^[0-9]+$''))'
                    message: this fact takes whole numbers
                    messageExpression: '''%s: this fact takes whole numbers''.format([self.fact])'
                    fieldPath: .values
                  - rule: '!(self.fact in [''memory.total'', ''disk.size'', ''gpu.memory'']) || !has(self.values)
                      || self.values.all(v, v.matches(''^([0-9]+([.][0-9]+)?)([KMGTPE]i|[kMGTPE])?$''))'
                    message: this fact takes quantities, like 256Gi
                    messageExpression: '''%s: this fact takes quantities, like 256Gi''.format([self.fact])'
                    fieldPath: .values
                  - rule: '!(self.fact in [''kernel.version'', ''runtime.version'', ''gpu.computeCapability'',
                      ''gpu.driverVersion'', ''gpu.cudaVersion'']) || !has(self.values) || self.values.all(v,
                      v.matches(''^v?[0-9]+([.][0-9]+)*$''))'
                    message: this fact takes versions, like 535.104
                    messageExpression: '''%s: this fact takes versions, like 535.104''.format([self.fact])'
                    fieldPath: .values
                  - rule: '!(self.fact in [''system.virtual'', ''net.rdma'', ''runtime.cdi'', ''gpu.mig''])
                      || !has(self.values) || self.values.all(v, v.matches(''^(?i)(true|false)$''))'
                    message: this fact takes true or false, in quotes
                    messageExpression: '''%s: this fact takes true or false, in quotes''.format([self.fact])'
                    fieldPath: .values
              checks:
                type: array
                description: 'What a member must pass. Absent: [gpu] where the pool asks for a GPU, else
                  none.

                  gpu: the group of gpu.driver, gpu.devices, gpu.health, runtime.config, runtime.live,
                  disk.health, host.memory, host.pcie

                  training: the group of gpu.driver, gpu.devices, gpu.health, runtime.config, runtime.live,
                  disk.health, host.memory, host.pcie, gpu.links, gpu.throttling, rdma.ports, host.sensors

                  gpu.driver: NVML starts and fits the kernel module, or another vendor''s driver is bound

                  gpu.devices: Every GPU on the bus answers, and none has gone

                  gpu.health: No fatal XID, uncorrectable memory fault, failed remap or reset, or demanded
                  reset stands, and the NVSwitch fabric, if any, is up

                  runtime.config: The runtime''s config gives containers the GPU

                  runtime.live: The running daemon agrees with that config

                  gpu.advertised: The Node''s allocatable GPU resources cover its GPUs

                  gpu.compute: A small CUDA kernel gives the right answer on each GPU

                  gpu.links: No GPU''s PCIe link is narrower, and no NVLink or C2C link is down, compared
                  with when the node was admitted or with its sibling GPUs

                  gpu.throttling: No GPU is in lasting hardware, thermal or power-brake slowdown

                  rdma.ports: Every port that was active at admission is active, at its rate, not flapping,
                  and has its RoCE GID, and no adapter''s firmware has failed

                  disk.health: The disks and filesystems behind the kubelet''s and the runtime''s folders
                  are live, with no error logged

                  host.memory: No uncorrected memory error or machine check stands since boot

                  host.pcie: No GPU, RDMA adapter or bridge above one has a fatal or unrecovered PCIe
                  error, and no adapter''s link has narrowed

                  host.sensors: No fan or power supply has failed, by hwmon or the local BMC''s sensors

                  node.ready: The Node is Ready. It fails once it has been NotReady for `onDrift.after`

                  custom.<name>: The admin''s own command succeeds

                  condition.<Type>: That Node condition is False

                  condition.<Type>=True: That Node condition is True'
                maxItems: 32
                items:
                  type: string
                  description: A check.
                  maxLength: 63
                  x-kubernetes-validations:
                  - rule: self in ['gpu', 'training', 'gpu.driver', 'gpu.devices', 'gpu.health', 'runtime.config',
                      'runtime.live', 'gpu.advertised', 'gpu.compute', 'gpu.links', 'gpu.throttling',
                      'rdma.ports', 'disk.health', 'host.memory', 'host.pcie', 'host.sensors', 'node.ready']
                      || self.matches('^(custom[.][A-Za-z0-9][-A-Za-z0-9_.]{0,47}|condition[.][A-Za-z][-A-Za-z0-9_./]{0,52}(=True)?)$')
                    message: unknown check; use gpu, training, gpu.driver, gpu.devices, gpu.health, runtime.config,
                      runtime.live, gpu.advertised, gpu.compute, gpu.links, gpu.throttling, rdma.ports,
                      disk.health, host.memory, host.pcie, host.sensors, node.ready, custom.<name>, condition.<Type>
                      or condition.<Type>=True
                  - rule: '!self.matches(''^condition[.](Ready|NodewardReady)(=True)?$'')'
                    message: this condition is no check; for the kubelet's health use node.ready
              labels:
                type: object
                description: Labels on members that pass.
                maxProperties: 32
                additionalProperties:
                  type: string
                  description: A label value, or a template like {gpu.product}. A quantity can be given
                    as {gpu.memory:MiB}, and one part of a version with :major or :minor.
                  maxLength: 128
                  x-kubernetes-validations:
                  - rule: self.contains('{') || self.matches('^(([A-Za-z0-9][-A-Za-z0-9_.]{0,61})?[A-Za-z0-9])?$')
                    message: a label value has at most 63 letters, digits, -, _ or ., and starts and ends
                      with a letter or digit
                  - rule: '!self.contains(''{'') || self.matches(''^([-A-Za-z0-9_.]|[{](arch|cpu[.]vendor|cpu[.]model|cpu[.]count|cpu[.]features|memory[.]total(:MiB)?|numa[.]nodes|kernel[.]version(:major|:minor)?|os[.]id|system[.]vendor|system[.]product|system[.]serial|system[.]biosVersion|system[.]virtual|disk[.]type|disk[.]transport|disk[.]types|disk[.]size(:MiB)?|net[.]rdma|net[.]rdmaPorts|net[.]rdmaRate|net[.]maxSpeed|runtime[.]name|runtime[.]version(:major|:minor)?|runtime[.]handlers|runtime[.]default|runtime[.]cdi|gpu[.]count|gpu[.]vendor|gpu[.]product|gpu[.]memory(:MiB)?|gpu[.]family|gpu[.]computeCapability(:major|:minor)?|gpu[.]driverVersion(:major|:minor)?|gpu[.]cudaVersion(:major|:minor)?|gpu[.]mig|gpu[.]nvlinks|custom[.][A-Za-z0-9][-A-Za-z0-9_.]{0,47})[}])*$'')'
                    message: a template holds letters, digits, -, _, . and known facts in braces, like
                      {gpu.product}; kubectl explain nwp.spec.match.fact lists the facts
                x-kubernetes-validations:
                - rule: self.all(k, !format.qualifiedName().validate(k).hasValue())
                  message: not a valid key; write a name of at most 63 letters, digits, -, _ or ., with
                    an optional DNS prefix, like example.com/name
                  messageExpression: '''%s: not a valid key; write a name of at most 63 letters, digits,
                    -, _ or ., with an optional DNS prefix, like example.com/name''.format([self.filter(k,
                    !(!format.qualifiedName().validate(k).hasValue()))[0]])'
                - rule: self.all(k, (!k.matches('^([^/]*[.])?(kubernetes[.]io|k8s[.]io|nodeward[.]io)/')
                    || (k.matches('^(([^/]*[.])?node-restriction|node-role|topology)[.]kubernetes[.]io/')
                    && !(k in ['node-role.kubernetes.io/control-plane', 'node-role.kubernetes.io/master']))))
                  message: this key belongs to Kubernetes or to nodeward; use your own prefix, or node-restriction.kubernetes.io/,
                    node-role.kubernetes.io/ or topology.kubernetes.io/
                  messageExpression: '''%s: this key belongs to Kubernetes or to nodeward; use your own
                    prefix, or node-restriction.kubernetes.io/, node-role.kubernetes.io/ or topology.kubernetes.io/''.format([self.filter(k,
                    !((!k.matches(''^([^/]*[.])?(kubernetes[.]io|k8s[.]io|nodeward[.]io)/'') || (k.matches(''^(([^/]*[.])?node-restriction|node-role|topology)[.]kubernetes[.]io/'')
                    && !(k in [''node-role.kubernetes.io/control-plane'', ''node-role.kubernetes.io/master''])))))[0]])'
              memberLabels:
                type: object
                description: 'Labels on every member, passing or not: what driver installers select on.'
                maxProperties: 32
                additionalProperties:
                  type: string
                  description: A label value, or a template like {gpu.product}. A quantity can be given
                    as {gpu.memory:MiB}, and one part of a version with :major or :minor.
                  maxLength: 128
                  x-kubernetes-validations:
                  - rule: self.contains('{') || self.matches('^(([A-Za-z0-9][-A-Za-z0-9_.]{0,61})?[A-Za-z0-9])?$')
                    message: a label value has at most 63 letters, digits, -, _ or ., and starts and ends
                      with a letter or digit
                  - rule: '!self.contains(''{'') || self.matches(''^([-A-Za-z0-9_.]|[{](arch|cpu[.]vendor|cpu[.]model|cpu[.]count|cpu[.]features|memory[.]total(:MiB)?|numa[.]nodes|kernel[.]version(:major|:minor)?|os[.]id|system[.]vendor|system[.]product|system[.]serial|system[.]biosVersion|system[.]virtual|disk[.]type|disk[.]transport|disk[.]types|disk[.]size(:MiB)?|net[.]rdma|net[.]rdmaPorts|net[.]rdmaRate|net[.]maxSpeed|runtime[.]name|runtime[.]version(:major|:minor)?|runtime[.]handlers|runtime[.]default|runtime[.]cdi|gpu[.]count|gpu[.]vendor|gpu[.]product|gpu[.]memory(:MiB)?|gpu[.]family|gpu[.]computeCapability(:major|:minor)?|gpu[.]driverVersion(:major|:minor)?|gpu[.]cudaVersion(:major|:minor)?|gpu[.]mig|gpu[.]nvlinks|custom[.][A-Za-z0-9][-A-Za-z0-9_.]{0,47})[}])*$'')'
                    message: a template holds letters, digits, -, _, . and known facts in braces, like
                      {gpu.product}; kubectl explain nwp.spec.match.fact lists the facts
                x-kubernetes-validations:
                - rule: self.all(k, !format.qualifiedName().validate(k).hasValue())
                  message: not a valid key; write a name of at most 63 letters, digits, -, _ or ., with
                    an optional DNS prefix, like example.com/name
                  messageExpression: '''%s: not a valid key; write a name of at most 63 letters, digits,
                    -, _ or ., with an optional DNS prefix, like example.com/name''.format([self.filter(k,
                    !(!format.qualifiedName().validate(k).hasValue()))[0]])'
                - rule: self.all(k, (!k.matches('^([^/]*[.])?(kubernetes[.]io|k8s[.]io|nodeward[.]io)/')
                    || (k.matches('^(([^/]*[.])?node-restriction|node-role|topology)[.]kubernetes[.]io/')
                    && !(k in ['node-role.kubernetes.io/control-plane', 'node-role.kubernetes.io/master']))))
                  message: this key belongs to Kubernetes or to nodeward; use your own prefix, or node-restriction.kubernetes.io/,
                    node-role.kubernetes.io/ or topology.kubernetes.io/
                  messageExpression: '''%s: this key belongs to Kubernetes or to nodeward; use your own
                    prefix, or node-restriction.kubernetes.io/, node-role.kubernetes.io/ or topology.kubernetes.io/''.format([self.filter(k,
                    !((!k.matches(''^([^/]*[.])?(kubernetes[.]io|k8s[.]io|nodeward[.]io)/'') || (k.matches(''^(([^/]*[.])?node-restriction|node-role|topology)[.]kubernetes[.]io/'')
                    && !(k in [''node-role.kubernetes.io/control-plane'', ''node-role.kubernetes.io/master''])))))[0]])'
              taints:
                type: array
                description: Taints on every member, passing or not.
                maxItems: 16
                items:
                  type: object
                  description: A dedicated taint.
                  properties:
                    key:
                      type: string
                      description: The taint's key.
                      maxLength: 317
                      x-kubernetes-validations:
                      - rule: '!format.qualifiedName().validate(self).hasValue()'
                        message: not a valid key; write a name of at most 63 letters, digits, -, _ or
                          ., with an optional DNS prefix, like example.com/name
                      - rule: (!self.matches('^([^/]*[.])?(kubernetes[.]io|k8s[.]io|nodeward[.]io)/')
                          || (self.matches('^(([^/]*[.])?node-restriction|node-role|topology)[.]kubernetes[.]io/')
                          && !(self in ['node-role.kubernetes.io/control-plane', 'node-role.kubernetes.io/master'])))
                        message: this key belongs to Kubernetes or to nodeward; use your own prefix, or
                          node-restriction.kubernetes.io/, node-role.kubernetes.io/ or topology.kubernetes.io/
                    value:
                      type: string
                      description: The taint's value.
                      maxLength: 128
                      x-kubernetes-validations:
                      - rule: self.matches('^(([A-Za-z0-9][-A-Za-z0-9_.]{0,61})?[A-Za-z0-9])?$')
                        message: a label value has at most 63 letters, digits, -, _ or ., and starts and
                          ends with a letter or digit
                    effect:
                      type: string
                      description: 'NoExecute is not allowed: only drift evicts, and within a budget.'
                      maxLength: 16
                      enum:
                      - NoSchedule
                      - PreferNoSchedule
                  required:
                  - key
                  - effect
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - key
                - effect
              startupTaints:
                type: array
                description: Keys of taints that nodes register with. The patch that admits a node lifts
                  them.
                maxItems: 16
                items:
                  type: string
                  description: A taint's key.
                  maxLength: 317
                  x-kubernetes-validations:
                  - rule: '!format.qualifiedName().validate(self).hasValue()'
                    message: not a valid key; write a name of at most 63 letters, digits, -, _ or ., with
                      an optional DNS prefix, like example.com/name
                  - rule: self.startsWith('startup-taint.cluster-autoscaler.kubernetes.io/') || (!self.matches('^([^/]*[.])?(kubernetes[.]io|k8s[.]io|nodeward[.]io)/')
                      || (self.matches('^(([^/]*[.])?node-restriction|node-role|topology)[.]kubernetes[.]io/')
                      && !(self in ['node-role.kubernetes.io/control-plane', 'node-role.kubernetes.io/master'])))
                    message: this key belongs to Kubernetes or to nodeward; use your own prefix, or node-restriction.kubernetes.io/,
                      node-role.kubernetes.io/ or topology.kubernetes.io/
              closeRefused:
                type: boolean
                description: Also close a member that fails a check and was never admitted. After afterRestart
                  its startup taints are lifted, so that an autoscaler stops waiting for it.
                default: false
              onDrift:
                type: object
                description: What happens when an admitted node starts to fail.
                properties:
                  action:
                    type: string
                    description: Evict and Drain remove harmed pods, let pods that would lose work finish,
                      and move the rest. Both honour PodDisruptionBudgets until deadline. Evict also taints
                      the node NoExecute, once that would delete no pod that a budget covers or that may
                      finish. Quarantine evicts nothing.
                    maxLength: 10
                    enum:
                    - Evict
                    - Drain
                    - Quarantine
                    default: Evict
                  close:
                    type: string
                    description: GPUs closes only the failing GPUs, each with a DeviceTaintRule, where
                      a fault is confined to them and the node offers its GPUs only through DRA. Otherwise,
                      and for a remedy, the whole node closes.
                    maxLength: 4
                    enum:
                    - Node
                    - GPUs
                    default: Node
                  drainPods:
                    type: string
                    description: 'Which pods Drain evicts. Dependent: only those that select a label of
                      this pool, require one by affinity, or request a GPU in a GPU pool. Affected: only
                      those that the fault harms, such as the holders of a failing GPU. Where the holders
                      are not known, no running pod is evicted on a guess.'
                    maxLength: 9
                    enum:
                    - All
                    - Dependent
                    - Affected
                    default: All
                  evictFor:
                    type: array
                    description: 'The checks whose failure evicts; other failures only quarantine. Absent:
                      every check.'
                    maxItems: 32
                    items:
                      type: string
                      description: A check, a group of checks, or require.
                      maxLength: 63
                      x-kubernetes-validations:
                      - rule: self in ['gpu', 'training', 'gpu.driver', 'gpu.devices', 'gpu.health', 'runtime.config',
                          'runtime.live', 'gpu.advertised', 'gpu.compute', 'gpu.links', 'gpu.throttling',
                          'rdma.ports', 'disk.health', 'host.memory', 'host.pcie', 'host.sensors', 'node.ready',
                          'require'] || self.matches('^(custom[.][A-Za-z0-9][-A-Za-z0-9_.]{0,47}|condition[.][A-Za-z][-A-Za-z0-9_./]{0,52}(=True)?)$')
                        message: unknown check; use gpu, training, gpu.driver, gpu.devices, gpu.health,
                          runtime.config, runtime.live, gpu.advertised, gpu.compute, gpu.links, gpu.throttling,
                          rdma.ports, disk.health, host.memory, host.pcie, host.sensors, node.ready, require,
                          custom.<name>, condition.<Type> or condition.<Type>=True
                  after:
                    type: string
                    description: How long a failure must last.
                    maxLength: 24
                    default: 2m
                    x-kubernetes-validations:
                    - rule: self.matches('^([0-9]{1,6}[dhms]){1,4}$')
                      message: write a duration like 30s, 2m, 1h30m or 7d
                  afterRestart:
                    type: string
                    description: How long a failure must last following a reboot or an announced driver
                      upgrade.
                    maxLength: 24
                    default: 25m
                    x-kubernetes-validations:
                    - rule: self.matches('^([0-9]{1,6}[dhms]){1,4}$')
                      message: write a duration like 30s, 2m, 1h30m or 7d
                  recoverAfter:
                    type: string
                    description: How long a node must pass again. Doubles for a node that flaps.
                    maxLength: 24
                    default: 60s
                    x-kubernetes-validations:
                    - rule: self.matches('^([0-9]{1,6}[dhms]){1,4}$')
                      message: write a duration like 30s, 2m, 1h30m or 7d
                  maxConcurrent:
                    x-kubernetes-int-or-string: true
                    description: 'How many nodes are emptied at once: a number, or a percentage of the
                      admitted nodes, rounded up.'
                    default: 10%
                    maxLength: 16
                    x-kubernetes-validations:
                    - rule: 'type(self) == int ? self >= 0 : self.matches(''^(100|[1-9]?[0-9])%$'')'
                      message: write a number of nodes without quotes, or a percentage like 10%
                  haltAbove:
                    x-kubernetes-int-or-string: true
                    description: While more admitted nodes than this are failing, no further node drifts.
                      It is also the most nodes (but at least one) that failures with the harm Risk alone
                      close. A number, or a percentage, rounded up.
                    default: 20%
                    maxLength: 16
                    x-kubernetes-validations:
                    - rule: 'type(self) == int ? self >= 0 : self.matches(''^(100|[1-9]?[0-9])%$'')'
                      message: write a number of nodes without quotes, or a percentage like 10%
                  waitForJobs:
                    type: string
                    description: 'How long running pods that the fault does not harm, and that would lose
                      work, may finish first. Absent: until they end, or until deadline or repair.waitForPods.'
                    maxLength: 24
                    x-kubernetes-validations:
                    - rule: self.matches('^([0-9]{1,6}[dhms]){1,4}$')
                      message: write a duration like 30s, 2m, 1h30m or 7d
                  deadline:
                    type: string
                    description: 'Once a drain has lasted this long, the pods that it still waits for
                      are removed, even against a disruption budget or a webhook. For Evict and Drain.
                      Absent: never.'
                    maxLength: 24
                    x-kubernetes-validations:
                    - rule: self.matches('^([0-9]{1,6}[dhms]){1,4}$')
                      message: write a duration like 30s, 2m, 1h30m or 7d
                  exclusive:
                    type: boolean
                    description: On this pool's members, no other pool's action goes further than this
                      one's.
                    default: false
                default: {}
                x-kubernetes-validations:
                - rule: self.?drainPods.orValue('All') == 'All' || self.action == 'Drain'
                  message: 'only Drain can choose pods, because Evict ends in a taint that evicts them
                    all; set action: Drain'
                  fieldPath: .drainPods
                - rule: '!has(self.deadline) || self.action != ''Quarantine'''
                  message: 'Quarantine deletes no pod, so it has no deadline; remove it, or set action:
                    Drain or Evict'
                  fieldPath: .deadline
              onDelete:
                type: string
                description: Remove puts each node back as it was. Retain leaves labels and dedicated
                  taints.
                maxLength: 6
                enum:
                - Remove
                - Retain
                default: Remove
              mode:
                type: string
                description: In Preview, marks are frozen, nothing evicts, and status says what would
                  change.
                maxLength: 7
                enum:
                - Enforce
                - Preview
                default: Enforce
              priority:
                type: integer
                description: Between pools that want different values, the higher wins.
                format: int32
                default: 0
              overwrite:
                type: boolean
                description: Take over a label or taint that someone else set to another value.
                default: false
              includeControlPlane:
                type: boolean
                description: Let control-plane nodes be members.
                default: false
              inject:
                type: object
                description: 'Gives new pods this pool''s tolerations and selector, where they request
                  one of its resources or name it in the label nodeward.io/pool. Absent: pods are left
                  alone.'
                properties:
                  namespaceSelector:
                    type: object
                    description: A standard label selector on the pod's namespace. {} selects all but
                      kube-system and nodeward-system, which are never selected.
                    properties:
                      matchLabels:
                        type: object
                        description: Labels that must be there.
                        maxProperties: 32
                        additionalProperties:
                          type: string
                          description: A label value.
                          maxLength: 128
                          x-kubernetes-validations:
                          - rule: self.matches('^(([A-Za-z0-9][-A-Za-z0-9_.]{0,61})?[A-Za-z0-9])?$')
                            message: a label value has at most 63 letters, digits, -, _ or ., and starts
                              and ends with a letter or digit
                        x-kubernetes-validations:
                        - rule: self.all(k, !format.qualifiedName().validate(k).hasValue())
                          message: not a valid key; write a name of at most 63 letters, digits, -, _ or
                            ., with an optional DNS prefix, like example.com/name
                          messageExpression: '''%s: not a valid key; write a name of at most 63 letters,
                            digits, -, _ or ., with an optional DNS prefix, like example.com/name''.format([self.filter(k,
                            !(!format.qualifiedName().validate(k).hasValue()))[0]])'
                      matchExpressions:
                        type: array
                        description: All must hold.
                        maxItems: 16
                        items:
                          type: object
                          description: A test of one label.
                          properties:
                            key:
                              type: string
                              description: The label's key.
                              maxLength: 317
                              x-kubernetes-validations:
                              - rule: '!format.qualifiedName().validate(self).hasValue()'
                                message: not a valid key; write a name of at most 63 letters, digits,
                                  -, _ or ., with an optional DNS prefix, like example.com/name
                            operator:
                              type: string
                              description: How to test it.
                              maxLength: 12
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                            values:
                              type: array
                              description: The values for In and NotIn.
                              maxItems: 256
                              items:
                                type: string
                                description: A label value.
                                maxLength: 128
                                x-kubernetes-validations:
                                - rule: self.matches('^(([A-Za-z0-9][-A-Za-z0-9_.]{0,61})?[A-Za-z0-9])?$')
                                  message: a label value has at most 63 letters, digits, -, _ or ., and
                                    starts and ends with a letter or digit
                          required:
                          - key
                          - operator
                          x-kubernetes-validations:
                          - rule: 'self.operator in [''Exists'', ''DoesNotExist''] ? !has(self.values)
                              || size(self.values) == 0 : has(self.values) && (self.operator in [''In'',
                              ''NotIn''] ? size(self.values) > 0 : size(self.values) == 1)'
                            message: Exists and DoesNotExist take no values, In and NotIn at least one,
                              the others exactly one
                            fieldPath: .values
                  resources:
                    type: array
                    description: 'Absent: [nvidia.com/gpu] where the pool asks for a GPU, else none.'
                    maxItems: 16
                    items:
                      type: string
                      description: A resource's name.
                      maxLength: 317
                      x-kubernetes-validations:
                      - rule: '!format.qualifiedName().validate(self).hasValue()'
                        message: not a valid key; write a name of at most 63 letters, digits, -, _ or
                          ., with an optional DNS prefix, like example.com/name
                required:
                - namespaceSelector
              repair:
                type: object
                description: 'Repairs failing nodes. Absent: nothing is repaired.'
                properties:
                  remedies:
                    type: array
                    description: What may be done, if the agent's repair.allow has it too. The mildest
                      comes first.
                    maxItems: 3
                    items:
                      type: string
                      description: A remedy.
                      maxLength: 14
                      enum:
                      - RestartRuntime
                      - ResetGPU
                      - Reboot
                  handOff:
                    type: object
                    description: 'After the remedies: a medik8s remediation template, from which a request
                      is made.'
                    properties:
                      apiVersion:
                        type: string
                        description: The template's group and version.
                        maxLength: 253
                        x-kubernetes-validations:
                        - rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?/[a-z][a-z0-9]*$')
                          message: write a group and a version, like self-node-remediation.medik8s.io/v1alpha1
                      kind:
                        type: string
                        description: Its kind, which ends in Template.
                        maxLength: 63
                        x-kubernetes-validations:
                        - rule: self.matches('^[A-Z][A-Za-z0-9]*Template$')
                          message: name the kind of a remediation template, like SelfNodeRemediationTemplate
                      namespace:
                        type: string
                        description: Its namespace.
                        maxLength: 63
                        x-kubernetes-validations:
                        - rule: '!format.dns1123Label().validate(self).hasValue()'
                          message: not a valid namespace; write lower-case letters, digits and -
                      name:
                        type: string
                        description: Its name.
                        maxLength: 253
                        x-kubernetes-validations:
                        - rule: '!format.dns1123Subdomain().validate(self).hasValue()'
                          message: not a valid name; write lower-case letters, digits, - and .
                    required:
                    - apiVersion
                    - kind
                    - namespace
                    - name
                  replace:
                    type: string
                    description: 'The last step, and the only one for a fault that needs new hardware
                      or a dead node: whom to ask for a new node. The node''s local disks are lost. The
                      chart''s value replace must name the same provider.'
                    maxLength: 10
                    enum:
                    - Karpenter
                    - ClusterAPI
                    - GKE
                    - HyperPod
                  maxReplacements:
                    x-kubernetes-int-or-string: true
                    description: 'No more nodes than this are replaced within window: a number, or a percentage
                      of the admitted nodes, rounded up.'
                    default: 5%
                    maxLength: 16
                    x-kubernetes-validations:
                    - rule: 'type(self) == int ? self >= 0 : self.matches(''^(100|[1-9]?[0-9])%$'')'
                      message: write a number of nodes without quotes, or a percentage like 10%
                  maxConcurrent:
                    x-kubernetes-int-or-string: true
                    description: 'How many nodes are repaired at once: a number, or a percentage.'
                    default: 1
                    maxLength: 16
                    x-kubernetes-validations:
                    - rule: 'type(self) == int ? self >= 0 : self.matches(''^(100|[1-9]?[0-9])%$'')'
                      message: write a number of nodes without quotes, or a percentage like 10%
                  maxAttempts:
                    type: integer
                    description: A node that needs more repairs than this within window is replaced or
                      retired.
                    default: 3
                    minimum: 1
                    maximum: 32
                  window:
                    type: string
                    description: For maxAttempts and maxReplacements.
                    maxLength: 24
                    default: 72h
                    x-kubernetes-validations:
                    - rule: self.matches('^([0-9]{1,6}[dhms]){1,4}$')
                      message: write a duration like 30s, 2m, 1h30m or 7d
                    - rule: self.matches('[1-9]')
                      message: this must be longer than zero
                  waitForPods:
                    type: string
                    description: 'How long pods that a remedy would harm may finish before they are drained.
                      Absent: for ever.'
                    maxLength: 24
                    x-kubernetes-validations:
                    - rule: self.matches('^([0-9]{1,6}[dhms]){1,4}$')
                      message: write a duration like 30s, 2m, 1h30m or 7d
                x-kubernetes-validations:
                - rule: has(self.handOff) || has(self.replace) || (has(self.remedies) && size(self.remedies)
                    > 0)
                  message: nothing would be repaired; list remedies, or set handOff or replace
                  fieldPath: .remedies
              burnIn:
                type: object
                description: 'A test that a node must pass while it is closed: before it is first admitted,
                  and after each repair. Absent: none.'
                properties:
                  template:
                    type: string
                    description: A PodTemplate in the namespace nodeward-burn-in.
                    maxLength: 253
                    x-kubernetes-validations:
                    - rule: '!format.dns1123Subdomain().validate(self).hasValue()'
                      message: not a valid name; write lower-case letters, digits, - and .
                  timeout:
                    type: string
                    description: How long the test may take.
                    maxLength: 24
                    default: 30m
                    x-kubernetes-validations:
                    - rule: self.matches('^([0-9]{1,6}[dhms]){1,4}$')
                      message: write a duration like 30s, 2m, 1h30m or 7d
                    - rule: self.matches('[1-9]')
                      message: this must be longer than zero
                  tolerance:
                    type: string
                    description: How far its score may lie below the median of the pool's nodes with the
                      same model of GPU.
                    maxLength: 4
                    default: 10%
                    x-kubernetes-validations:
                    - rule: self.matches('^(100|[1-9]?[0-9])%$')
                      message: write a percentage like 10%
                  every:
                    type: string
                    description: 'Tests each idle node again this long after its last test. Absent: only
                      at admission and after a repair.'
                    maxLength: 24
                    x-kubernetes-validations:
                    - rule: self.matches('^([0-9]{1,6}[dhms]){1,4}$')
                      message: write a duration like 30s, 2m, 1h30m or 7d
                    - rule: self.matches('[1-9]')
                      message: this must be longer than zero
                required:
                - template
            default: {}
            x-kubernetes-validations:
            - rule: '!has(self.labels) || !has(self.memberLabels) || self.memberLabels.all(k, !(k in self.labels))'
              message: a key is in both labels and memberLabels; keep it in one
              fieldPath: .memberLabels
            - rule: '!has(self.taints) || !has(self.startupTaints) || self.taints.all(t, !(t.key in self.startupTaints))'
              message: a key is in both taints and startupTaints; keep it in one
              fieldPath: .startupTaints
          status:
            type: object
            description: What the operator last found.
            properties:
              observedGeneration:
                type: integer
                description: The generation that this status describes.
              summary:
                type: string
                description: The conditions in one word.
                maxLength: 63
              headline:
                type: string
                description: 'What kubectl shows: summary, or Degraded or Paused.'
                maxLength: 63
              nodes:
                type: integer
                description: Nodes known to be members.
              ready:
                type: integer
                description: Members that passed and carry the labels.
              available:
                type: integer
                description: Ready members that are not closed, held, cordoned or NotReady.
              held:
                type: integer
                description: Members that are held.
              repairing:
                type: integer
                description: Members that are being repaired, or tested after that.
              retired:
                type: integer
                description: Members that stay closed until a person releases them.
              pending:
                type: integer
                description: Nodes waiting for evidence, also those that may not be members.
              refused:
                type: integer
                description: Members that failed and were never admitted.
              suspect:
                type: integer
                description: Admitted members that are closed to new pods, or have closed GPUs.
              drifted:
                type: integer
                description: Members whose failure has lasted, so that onDrift applies.
              gpus:
                type: integer
                description: 'GPUs in service: on Ready members, and beside a closed GPU.'
              testsOverdue:
                type: integer
                description: Members whose last test is older than burnIn.every.
              rollout:
                type: object
                description: The repairs that nodeward repair asked for, while any is unfinished.
                properties:
                  remedy:
                    type: string
                    description: What was asked for.
                    maxLength: 63
                  done:
                    type: integer
                    description: Members that have had it, and have passed.
                  active:
                    type: integer
                    description: Members that are closed for it.
                  waiting:
                    type: integer
                    description: Members whose turn has not come.
                  stopped:
                    type: integer
                    description: Members that came back worse. Each keeps its slot.
                  message:
                    type: string
                    description: What holds it up.
                    maxLength: 1024
              conditions:
                type: array
                description: Ready means the spec is in force.
                maxItems: 16
                items:
                  type: object
                  description: A standard condition.
                  properties:
                    type:
                      type: string
                      description: One of Ready, Conflict, EvictionHalted, EvictionBlocked, RepairBlocked,
                        RiskLimitReached, Degraded, Reconciling, Stalled.
                      maxLength: 63
                    status:
                      type: string
                      description: Whether it holds.
                      maxLength: 7
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                    reason:
                      type: string
                      description: Why, in one word.
                      maxLength: 63
                    message:
                      type: string
                      description: What was found, and what to do.
                      maxLength: 1024
                    lastTransitionTime:
                      type: string
                      description: When status last changed.
                      maxLength: 40
                      format: date-time
                    observedGeneration:
                      type: integer
                      description: The generation that it was judged on.
                  required:
                  - type
                  - status
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
              problems:
                type: array
                description: The worst first.
                maxItems: 50
                items:
                  type: object
                  description: One node that needs attention.
                  properties:
                    node:
                      type: string
                      description: The node's name.
                      maxLength: 253
                    state:
                      type: string
                      description: Its state.
                      maxLength: 7
                      enum:
                      - Pending
                      - Refused
                      - Ready
                      - Suspect
                      - Drifted
                    reason:
                      type: string
                      description: Why, in one word.
                      maxLength: 63
                    message:
                      type: string
                      description: What was found, and what to do.
                      maxLength: 1024
                    wait:
                      type: object
                      description: What the node waits for.
                      properties:
                        for:
                          type: string
                          description: The kind of wait, such as a timer, a slot, pods or a person.
                          maxLength: 63
                        reason:
                          type: string
                          description: Why it waits.
                          maxLength: 1024
                        until:
                          type: string
                          description: 'When the wait ends by itself. Absent: at no set time.'
                          maxLength: 40
                        command:
                          type: string
                          description: The command that ends it.
                          maxLength: 1024
                        message:
                          type: string
                          description: The wait in words. The problem's message ends with it.
                          maxLength: 1024
              preview:
                type: object
                description: 'In mode Preview: what Enforce would do now.'
                properties:
                  nodes:
                    type: integer
                    description: How many nodes would change.
                  changes:
                    type: array
                    description: The first of them.
                    maxItems: 50
                    items:
                      type: object
                      description: One node.
                      properties:
                        node:
                          type: string
                          description: The node's name.
                          maxLength: 253
                        change:
                          type: string
                          description: What changes.
                          maxLength: 1024
            default:
              observedGeneration: -1
