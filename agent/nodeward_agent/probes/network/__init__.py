"""Facts about the network interfaces."""
