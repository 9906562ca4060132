# values.schema.json refuses unknown keys. presets/ has values for common platforms.

image:
  # Required: no image is published. Build deploy/Containerfile and push it to your registry.
  repository: ""
  tag: "" # default: the chart's appVersion
  digest: "" # sha256:...; used in place of the tag
  pullPolicy: IfNotPresent
  pullSecrets: [] # names of Secrets in nodeward-system

commonLabels: {} # for every object and pod

logFormat: json # or text

# Keep the condition NodewardReady on member Nodes, for remediation tools.
nodeCondition: false

# Incidents that have ended are deleted after this long, or above this many.
incidents: {}
#  keep: 90d
#  max: 10000

# Let the operator use the installed medik8s remediators, for a pool's repair.handOff.
handOff: false

# Let the operator ask this provider for new nodes, for a pool's repair.replace: Karpenter,
# ClusterAPI, GKE or HyperPod.
replace: ""

# The ConfigMap nodeward-limits. Helm owns only the keys that you set here, so an upgrade keeps
# any other key that was set in the cluster, such as `paused`.
limits: {}
#  maxConcurrent: 5%
#  haltAbove: 10%
#  autoscalerTaints: true
#  repairDaemonSets: ["my-driver-*"]
#  neighbourMarks: [example.com/maintenance]

webhook:
  # Toleration injection. It touches no pod until a pool opts in.
  enabled: true
  port: 9443

operator:
  replicas: 2 # one writes; the other keeps its cache warm
  maxWrites: 8 # writes in flight at once
  # Sized for 5,000 nodes from docs/figures.md. A CPU limit would only slow a rollout down.
  resources:
    requests: {cpu: 50m, memory: 192Mi}
    limits: {memory: 512Mi}
  priorityClassName: system-cluster-critical
  nodeSelector: {kubernetes.io/os: linux}
  affinity: {}
  # Beside the built-in ones. Add your startup taints if every node registers with one.
  tolerations: []
  podLabels: {}
  podAnnotations: {}

agent:
  interval: 10 # seconds between probes
  config: {} # the agent's config file, as in docs/agent.md
  #  repair: {allow: [RestartRuntime, ResetGPU, Reboot]} # none is allowed by default
  # The request is from docs/figures.md. The limit leaves room for the short-lived CUDA trial.
  resources:
    requests: {cpu: 10m, memory: 64Mi}
    limits: {memory: 512Mi}
  maxUnavailable: 25% # in an upgrade; a missing agent freezes its node, and does no more
  priorityClassName: system-node-critical
  nodeSelector: {kubernetes.io/os: linux}
  affinity: {}
  # Replaces this list. Keep nodeward's own taints and your startup taints tolerated: a node
  # with no agent never reopens.
  tolerations:
    - operator: Exists
  podLabels: {}
  podAnnotations: {}
  # The nodes without GPUs, as one node selector requirement. They run the agent unprivileged.
  unprivilegedOn: {} # such as {key: example.com/hardware, operator: In, values: [cpu]}
  # Host folders that the agent cannot see. Change them if the kubelet's or the runtime's folder
  # is elsewhere. One that is missing is created on the host.
  hiddenFolders:
    - /var/lib/kubelet/pods
    - /var/lib/kubelet/plugins/kubernetes.io
    - /run/containerd/io.containerd.runtime.v2.task
  # As in a pod's spec, for example for a custom probe's script.
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []

# For clusters that admit pods of the system-*-critical classes only under a ResourceQuota.
# Helm adds it on GKE in any case.
criticalPodsQuota: false

# Let OpenShift choose the operator's user id, and let the agent use its `privileged` constraint.
openshift: false

# Limit the pods to metrics and the webhook coming in, and to the API server and DNS going out.
networkPolicy:
  enabled: false
  metricsFrom: [] # NetworkPolicy peers; empty: anyone
  apiServerTo: [] # NetworkPolicy peers; empty: any address
  apiServerPorts: [443, 6443] # add the one that "kubectl get endpointslices kubernetes" shows

monitoring:
  # These two need the Prometheus Operator's CRDs, and the labels that your Prometheus selects on.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  prometheusRule:
    enabled: false
    labels: {}
    alertLabels: {} # added to every alert, as for routing
    # The base of each alert's runbook_url: docs/monitoring.md, or your own page with its headings.
    # A published chart has its release's page here.
    runbookUrl: ""
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}

uninstall:
  # Removing the release also runs a Job that puts the nodes back, and deletes every pool and
  # incident. Leave it off under Flux, which removes a release whenever it is renamed.
  job: false
  # Leave pools' labels and dedicated taints on the nodes. nodeward's own taints always go.
  keepLabels: false
  # "helm template" leaves that Job out, since applying it would run it. Set this only for a tool
  # that renders the chart and honours pre-delete hooks.
  jobInTemplate: false
