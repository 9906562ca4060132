"""Reading and changing a cluster: what several commands share."""
