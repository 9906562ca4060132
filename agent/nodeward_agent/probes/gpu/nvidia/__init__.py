"""Evidence from NVIDIA's driver: NVML, nvidia-smi, XIDs and the CUDA kernel."""
