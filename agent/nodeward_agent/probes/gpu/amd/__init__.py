"""Evidence from the amdgpu driver, through sysfs and the kernel log alone."""
