apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
registerWithTaints:
  - {key: example.com/unverified, effect: NoSchedule}
# Only the tests' tunnel reaches its port.
authentication:
  anonymous: {enabled: true}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}
# There is no registry to pull a collected image from.
imageGCHighThresholdPercent: 100
# The rest saves time under emulation, where a CPU quota also buys little work.
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
evictionHard: {}
containerLogMonitorInterval: 1h
volumeStatsAggPeriod: 1h
syncFrequency: 1h
cpuCFSQuota: false
localStorageCapacityIsolation: false
makeIPTablesUtilChains: false
runtimeRequestTimeout: 10m
