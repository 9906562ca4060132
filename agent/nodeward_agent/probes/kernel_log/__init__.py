"""Faults that only the kernel log shows. Each kind of hardware brings its own parser."""
