"""The terminal: options, output, progress and logs."""
