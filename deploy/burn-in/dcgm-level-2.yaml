# A burn-in for NVIDIA GPUs: DCGM's diagnostics at level 2, which take a few minutes.
# UNTRIED ON HARDWARE. Try it on one node before a pool names it as `burnIn.template`.
# It gives a verdict and no score. GeForce cards support only level 1.
apiVersion: v1
kind: PodTemplate
metadata:
  name: dcgm-level-2
  namespace: nodeward-burn-in
template:
  spec:
    automountServiceAccountToken: false
    # runtimeClassName: nvidia # where that is not the default runtime
    containers:
      - name: dcgm
        image: docker.io/nvidia/dcgm:4.3.1-1-ubuntu22.04
        command: [sh, -c, nv-hostengine && dcgmi diag --run 2]
        terminationMessagePolicy: FallbackToLogsOnError
        resources:
          limits:
            nvidia.com/gpu: 8 # all that a node of the pool has
