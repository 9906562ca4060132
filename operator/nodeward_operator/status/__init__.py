"""What the operator tells users: pool status, the Node condition and Events."""
