"""`gpu.driver`, `gpu.devices` and `gpu.health` for NVIDIA GPUs."""
