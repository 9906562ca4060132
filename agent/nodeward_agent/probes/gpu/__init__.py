"""Evidence about GPUs, from the PCI bus, the driver and the kernel log."""
