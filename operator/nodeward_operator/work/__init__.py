"""What the loops of the operator wait on: the queue, back-offs and signals."""
