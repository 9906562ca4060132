"""Evidence about the container runtime, from its files and from the running daemon."""
