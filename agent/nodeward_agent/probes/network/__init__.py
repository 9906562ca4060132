"""Network interfaces and RDMA ports."""
