# A burn-in for AMD Instinct GPUs: each multiplies matrices for 30 seconds, and the results must
# repeat. The score is the slowest GPU's TFLOPS.
# UNTRIED ON HARDWARE. Try it on one node before a pool names it as `burnIn.template`.
apiVersion: v1
kind: PodTemplate
metadata:
  name: amd-matmul
  namespace: nodeward-burn-in
template:
  spec:
    automountServiceAccountToken: false
    containers:
      - name: matmul
        # Pin a tag that suits your driver: scores from different images cannot be compared.
        image: docker.io/rocm/pytorch:latest
        command:
          - python3
          - -c
          - |
            import sys, time, torch

            SIZE, SECONDS = 8192, 30

            def tflops(gpu):
                a, b = torch.randn(2, SIZE, SIZE, dtype=torch.bfloat16, device=f"cuda:{gpu}")
                first = a @ b
                torch.cuda.synchronize(gpu)
                rounds, start = 0, time.monotonic()
                while (elapsed := time.monotonic() - start) < SECONDS:
                    if not torch.allclose(a @ b, first, rtol=0.02, atol=1):
                        sys.exit(f"GPU {gpu} gave two results for one product")
                    rounds += 1
                return 2 * SIZE**3 * rounds / elapsed / 1e12

            if not torch.cuda.device_count():
                sys.exit("PyTorch sees no GPU")
            score = min(map(tflops, range(torch.cuda.device_count())))
            with open("/dev/termination-log", "w") as message:
                message.write(f"{score:.1f}")
        terminationMessagePolicy: FallbackToLogsOnError
        resources:
          limits:
            amd.com/gpu: 8 # all that a node of the pool has
