"""The CRDs, built from the declared facts and checks.

`scripts/generate` rewrites the YAML in `crds/`. A test compares them.
"""
