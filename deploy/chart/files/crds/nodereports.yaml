# Made by `scripts/generate`. Edit the code there, not this file.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodereports.nodeward.io
spec:
  group: nodeward.io
  scope: Cluster
  names:
    kind: NodeReport
    plural: nodereports
    singular: nodereport
    shortNames:
    - nwr
    categories:
    - nodeward
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: GPUs
      type: integer
      jsonPath: .status.facts.gpu\.count
    - name: Product
      type: string
      jsonPath: .status.facts.gpu\.product
    - name: Driver
      type: string
      jsonPath: .status.facts.gpu\.driverVersion
    - name: Disk
      type: string
      jsonPath: .status.facts.disk\.type
    - name: Failing
      type: string
      jsonPath: .status.checks[?(@.status=="Fail")].name
    - name: Probed
      type: date
      jsonPath: .status.time
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        description: What the agent found on the node of the same name.
        properties:
          status:
            type: object
            description: What the agent found.
            properties:
              bootID:
                type: string
                description: The boot that this report is about.
                maxLength: 63
              time:
                type: string
                description: The node's clock, which the operator ignores.
                maxLength: 40
                format: date-time
              facts:
                type: object
                description: The facts by name. One that could not be read is absent.
                maxProperties: 128
                additionalProperties:
                  description: Text, a whole number, a boolean, or a list of text.
                  x-kubernetes-preserve-unknown-fields: true
                  maxLength: 256
                  maxItems: 512
                  items:
                    type: string
                    description: One item.
                    maxLength: 63
                  maxProperties: 0
              gpus:
                type: array
                description: The GPUs on the bus.
                maxItems: 64
                items:
                  type: object
                  description: One GPU. What the driver did not tell is absent.
                  properties:
                    address:
                      type: string
                      description: Its PCI address.
                      maxLength: 256
                    vendor:
                      type: string
                      description: Its maker.
                      maxLength: 256
                    driver:
                      type: string
                      description: The kernel driver that is bound to it.
                      maxLength: 256
                    uuid:
                      type: string
                      description: Its UUID.
                      maxLength: 256
                    product:
                      type: string
                      description: Its model.
                      maxLength: 256
                    memory:
                      type: string
                      description: Its memory, as a quantity.
                      maxLength: 256
                    migDevices:
                      type: integer
                      description: Its MIG devices, in MIG mode only.
                      minimum: 0
                      maximum: 1024
                    problem:
                      type: string
                      description: What is wrong with it.
                      maxLength: 256
                    serial:
                      type: string
                      description: The board's serial number.
                      maxLength: 256
                    vbios:
                      type: string
                      description: Its VBIOS version.
                      maxLength: 256
                    pcieWidth:
                      type: integer
                      description: Lanes of the narrowest PCIe link between it and the CPU.
                      minimum: 1
                      maximum: 32
                    pcieIdle:
                      type: boolean
                      description: True while that link saves power, and may be wider under load.
                    partitions:
                      type: integer
                      description: The devices that an AMD card is split into.
                      minimum: 1
                      maximum: 1024
                    counters:
                      type: object
                      description: Its driver's counts of memory errors and repairs, while a check blames
                        it.
                      maxProperties: 32
                      additionalProperties:
                        type: integer
                        description: A count, or 1 for a flag that is set.
                        minimum: 0
                    pods:
                      type: array
                      description: 'The pods that hold it, while a check blames a GPU. Absent: not known.'
                      maxItems: 128
                      items:
                        type: string
                        description: A pod, as namespace/name.
                        maxLength: 317
              checks:
                type: array
                description: The verdicts.
                maxItems: 64
                items:
                  type: object
                  description: One verdict.
                  properties:
                    name:
                      type: string
                      description: The check.
                      maxLength: 63
                    status:
                      type: string
                      description: Skipped never blocks. Unknown blocks admission only.
                      maxLength: 7
                      enum:
                      - Pass
                      - Fail
                      - Unknown
                      - Skipped
                    reason:
                      type: string
                      description: Why, in one word.
                      maxLength: 63
                    message:
                      type: string
                      description: What was found, and where.
                      maxLength: 1024
                    hint:
                      type: string
                      description: What to do.
                      maxLength: 1024
                    devices:
                      type: array
                      description: 'The GPUs at fault. Absent: the whole node.'
                      maxItems: 64
                      items:
                        type: object
                        description: One GPU.
                        properties:
                          uuid:
                            type: string
                            description: Its UUID.
                            maxLength: 256
                          address:
                            type: string
                            description: Its PCI address.
                            maxLength: 256
                    harm:
                      type: string
                      description: What a failure does to pods. One of Risk, Starts, GPUs, Node.
                      maxLength: 63
                    closeOnly:
                      type: boolean
                      description: True where harm is Risk. Absent otherwise.
                    remedy:
                      type: string
                      description: 'One of RestartRuntime, ResetGPU, Reboot, Replace. Absent: a person
                        must look.'
                      maxLength: 63
                    run:
                      type: string
                      description: 'Names the run behind a cached result. Absent: the check ran for this
                        report.'
                      maxLength: 63
                    kernelLines:
                      type: array
                      description: The kernel's own words about the failure.
                      maxItems: 8
                      items:
                        type: string
                        description: A line.
                        maxLength: 256
                    findings:
                      type: array
                      description: Where it fails for several reasons, one failure for each, the worst
                        first.
                      maxItems: 8
                      items:
                        type: object
                        description: One verdict.
                        properties:
                          name:
                            type: string
                            description: The check.
                            maxLength: 63
                          status:
                            type: string
                            description: Skipped never blocks. Unknown blocks admission only.
                            maxLength: 7
                            enum:
                            - Pass
                            - Fail
                            - Unknown
                            - Skipped
                          reason:
                            type: string
                            description: Why, in one word.
                            maxLength: 63
                          message:
                            type: string
                            description: What was found, and where.
                            maxLength: 1024
                          hint:
                            type: string
                            description: What to do.
                            maxLength: 1024
                          devices:
                            type: array
                            description: 'The GPUs at fault. Absent: the whole node.'
                            maxItems: 64
                            items:
                              type: object
                              description: One GPU.
                              properties:
                                uuid:
                                  type: string
                                  description: Its UUID.
                                  maxLength: 256
                                address:
                                  type: string
                                  description: Its PCI address.
                                  maxLength: 256
                          harm:
                            type: string
                            description: What a failure does to pods. One of Risk, Starts, GPUs, Node.
                            maxLength: 63
                          closeOnly:
                            type: boolean
                            description: True where harm is Risk. Absent otherwise.
                          remedy:
                            type: string
                            description: 'One of RestartRuntime, ResetGPU, Reboot, Replace. Absent: a
                              person must look.'
                            maxLength: 63
                          run:
                            type: string
                            description: 'Names the run behind a cached result. Absent: the check ran
                              for this report.'
                            maxLength: 63
                          kernelLines:
                            type: array
                            description: The kernel's own words about the failure.
                            maxItems: 8
                            items:
                              type: string
                              description: A line.
                              maxLength: 256
                        required:
                        - name
                        - status
                  required:
                  - name
                  - status
              remedies:
                type: array
                description: The remedies that the agent's config allows.
                maxItems: 8
                items:
                  type: string
                  description: A remedy.
                  maxLength: 63
              obstacles:
                type: object
                description: Those of the allowed remedies that cannot work on this host.
                maxProperties: 8
                additionalProperties:
                  type: string
                  description: Why not, and what to change.
                  maxLength: 1024
              counts:
                type: object
                description: What the operator compares with the node's admission, besides facts.
                maxProperties: 32
                additionalProperties:
                  type: integer
                  description: A count of links or of working sensors.
                  minimum: 0
              repair:
                type: object
                description: The last repair request that the agent took up in this boot.
                properties:
                  id:
                    type: string
                    description: The attempt.
                    maxLength: 63
                  result:
                    type: string
                    description: Running, Succeeded, Failed or Refused.
                    maxLength: 63
                  message:
                    type: string
                    description: What happened.
                    maxLength: 1024
