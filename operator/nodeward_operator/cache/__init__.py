"""The operator's copy of the cluster, kept current by watches."""
