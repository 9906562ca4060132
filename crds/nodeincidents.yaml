# Made by `scripts/generate`. Edit the code there, not this file.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeincidents.nodeward.io
spec:
  group: nodeward.io
  scope: Cluster
  names:
    kind: NodeIncident
    plural: nodeincidents
    singular: nodeincident
    shortNames:
    - nwi
    categories:
    - nodeward
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Node
      type: string
      jsonPath: .spec.node
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Check
      type: string
      jsonPath: .status.check
      priority: 1
    - name: Reason
      type: string
      jsonPath: .status.reason
    - name: GPU
      type: string
      jsonPath: .status.devices[0].address
    - name: Serial
      type: string
      jsonPath: .status.devices[0].serial
      priority: 1
    - name: Evicted
      type: integer
      jsonPath: .status.evicted
    - name: Repair
      type: string
      jsonPath: .status.repairs[-1:].remedy
    - name: Lasted
      type: string
      jsonPath: .status.lasted
    - name: Ending
      type: string
      jsonPath: .status.ending
      priority: 1
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        description: One time that a node was closed. The operator writes it, and it outlives the Node.
        properties:
          spec:
            type: object
            description: The node, and when the episode began.
            properties:
              node:
                type: string
                description: The Node's name.
                maxLength: 253
              nodeUID:
                type: string
                description: The Node's uid.
                maxLength: 63
              started:
                type: string
                description: When the node was closed.
                maxLength: 40
                format: date-time
              providerID:
                type: string
                description: The Node's spec.providerID.
                maxLength: 512
              serial:
                type: string
                description: The machine's serial number.
                maxLength: 256
              product:
                type: string
                description: Its GPU model.
                maxLength: 256
              gpus:
                type: integer
                description: The GPUs that it has when it is healthy.
                minimum: 0
              driverVersion:
                type: string
                description: Its GPU driver.
                maxLength: 256
              preview:
                type: boolean
                description: True if this is only what pools in Preview would have done.
            required:
            - node
            - nodeUID
            - started
          status:
            type: object
            description: What happened.
            properties:
              phase:
                type: string
                description: Where it stands. A retired node is still closed.
                maxLength: 9
                enum:
                - Open
                - Emptying
                - Repairing
                - Testing
                - Resolved
                - Retired
              pools:
                type: array
                description: The node's pools.
                maxItems: 16
                items:
                  type: string
                  description: A pool.
                  maxLength: 253
              check:
                type: string
                description: The check that failed first.
                maxLength: 256
              reason:
                type: string
                description: Why it failed, or one of ManualRepair, ManualRetirement, GPUsChanged, Hold.
                maxLength: 63
              note:
                type: string
                description: The last reason given for a hold, a repair or a retirement.
                maxLength: 512
              serialsBefore:
                type: array
                description: Its GPUs' serials, if it was retired or got a new card.
                maxItems: 64
                items:
                  type: string
                  description: A board's serial number.
                  maxLength: 256
              serialsAfter:
                type: array
                description: Those serials afterwards.
                maxItems: 64
                items:
                  type: string
                  description: A board's serial number.
                  maxLength: 256
              message:
                type: string
                description: What was found, and where.
                maxLength: 512
              devices:
                type: array
                description: 'The GPUs at fault, as last seen. Absent: the whole node.'
                maxItems: 64
                items:
                  type: object
                  description: One GPU.
                  properties:
                    address:
                      type: string
                      description: Its PCI address.
                      maxLength: 256
                    uuid:
                      type: string
                      description: Its UUID.
                      maxLength: 256
                    serial:
                      type: string
                      description: The board's serial number.
                      maxLength: 256
                    product:
                      type: string
                      description: Its model.
                      maxLength: 256
              kernelLines:
                type: array
                description: The kernel's first words about it.
                maxItems: 8
                items:
                  type: string
                  description: A line.
                  maxLength: 256
              evicted:
                type: integer
                description: How many pods nodeward evicted.
                minimum: 0
              pods:
                type: array
                description: The first of those pods.
                maxItems: 128
                items:
                  type: object
                  description: One pod.
                  properties:
                    namespace:
                      type: string
                      description: Its namespace.
                      maxLength: 63
                    name:
                      type: string
                      description: Its name.
                      maxLength: 253
                    uid:
                      type: string
                      description: Its uid.
                      maxLength: 63
                    time:
                      type: string
                      description: When it was evicted, or the taint was set.
                      maxLength: 40
                      format: date-time
                    by:
                      type: string
                      description: The taint, an eviction, or deletion after onDrift.deadline.
                      maxLength: 9
                      enum:
                      - NoExecute
                      - Drain
                      - Deadline
                    owner:
                      type: string
                      description: Its Deployment, Job or other controller, as Kind/name.
                      maxLength: 317
                    gang:
                      type: string
                      description: The JobSet or other group of pods that it ran in.
                      maxLength: 317
                    gpus:
                      type: integer
                      description: The GPUs that it held.
                      minimum: 0
                    lostSeconds:
                      type: integer
                      description: For how long it had run, if it was a job.
                      minimum: 0
                  required:
                  - namespace
                  - name
                  - uid
                  - time
                  - by
              gpusInUse:
                type: array
                description: How many of its GPUs unharmed pods still used, from each time on.
                maxItems: 32
                items:
                  type: object
                  description: One count.
                  properties:
                    time:
                      type: string
                      description: From when it holds.
                      maxLength: 40
                      format: date-time
                    gpus:
                      type: integer
                      description: The GPUs in use.
                      minimum: 0
                  required:
                  - time
                  - gpus
              timeline:
                type: array
                description: The first and the latest steps, oldest first.
                maxItems: 48
                items:
                  type: object
                  description: One step.
                  properties:
                    time:
                      type: string
                      description: When.
                      maxLength: 40
                      format: date-time
                    reason:
                      type: string
                      description: What happened, in one word.
                      maxLength: 63
                    message:
                      type: string
                      description: The details.
                      maxLength: 512
                  required:
                  - time
                  - reason
              repairs:
                type: array
                description: The latest repairs, oldest first.
                maxItems: 16
                items:
                  type: object
                  description: One attempt.
                  properties:
                    id:
                      type: string
                      description: The request.
                      maxLength: 63
                    remedy:
                      type: string
                      description: The remedy, HandOff or Replace.
                      maxLength: 63
                    started:
                      type: string
                      description: When it was requested.
                      maxLength: 40
                      format: date-time
                    ended:
                      type: string
                      description: When it was over.
                      maxLength: 40
                      format: date-time
                    result:
                      type: string
                      description: One of Running, Succeeded, Failed, Refused, NoAnswer, Withdrawn, Unknown.
                      maxLength: 63
                    message:
                      type: string
                      description: What the agent or the remediator said.
                      maxLength: 512
                  required:
                  - id
                  - remedy
                  - started
                  - result
              burnIns:
                type: array
                description: The latest burn-ins, oldest first.
                maxItems: 16
                items:
                  type: object
                  description: One run.
                  properties:
                    template:
                      type: string
                      description: Its PodTemplate.
                      maxLength: 253
                    started:
                      type: string
                      description: When it began.
                      maxLength: 40
                      format: date-time
                    ended:
                      type: string
                      description: When it was over.
                      maxLength: 40
                      format: date-time
                    result:
                      type: string
                      description: One of Running, Passed, Failed, Withdrawn.
                      maxLength: 63
                    score:
                      type: number
                      description: The score that its pod gave.
                    message:
                      type: string
                      description: What its pod said.
                      maxLength: 512
                  required:
                  - template
                  - started
                  - result
              ended:
                type: string
                description: 'When it ended. Absent: the node is still closed.'
                maxLength: 40
                format: date-time
              ending:
                type: string
                description: How it ended.
                maxLength: 12
                enum:
                - Reopened
                - LeftPool
                - NodeDeleted
                - Replaced
                - BecameAFault
                - Unwatched
              lasted:
                type: string
                description: The time from start to end, such as 1h5m.
                maxLength: 63
            required:
            - phase
        required:
        - spec
        - status
