"""Facts about the machine: CPU, memory, disks and the daemons that run on it."""
