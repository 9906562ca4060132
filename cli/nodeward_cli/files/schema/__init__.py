"""Checks objects from files as the API server would check them.

validation  a value against a structural schema
cel_rules   the schema's CEL rules
fact_names  the fact or check that a mistyped name means
metadata    the schema of every object's top level
pool        the schema of a NodePool, taken from the CRD
pod         the schema of a pod's placement fields
"""
