"""The fields of each kind that the operator reads. The decoder skips all others, at little cost.

Most of a Node is its list of images and its managedFields.
"""

from typing import Any, TypedDict

import msgspec

from nodeward_api.cluster import Json


class _Metadata(TypedDict, total=False):
    name: str
    namespace: str
    uid: str
    resourceVersion: str
    creationTimestamp: str | None
    deletionTimestamp: str
    labels: dict[str, str]


class _AnnotatedMetadata(_Metadata, total=False):
    annotations: dict[str, str]
    finalizers: list[str]
    managedFields: msgspec.Raw  # decoded only for a node that is held


class _NodeCondition(TypedDict, total=False):
    type: str
    status: str
    lastTransitionTime: str | None


class _NodeInfo(TypedDict, total=False):
    bootID: str


class _NodeStatus(TypedDict, total=False):
    capacity: dict[str, str]
    allocatable: dict[str, str]
    conditions: list[_NodeCondition]
    nodeInfo: _NodeInfo


class NodeShape(TypedDict, total=False):
    metadata: _AnnotatedMetadata
    spec: Json
    status: _NodeStatus


class _ManagedFields(TypedDict, total=False):
    subresource: str
    time: str


class _ReportMetadata(_Metadata, total=False):
    annotations: dict[str, str]
    managedFields: list[_ManagedFields]
    ownerReferences: list[Json]


class ReportShape(TypedDict, total=False):
    metadata: _ReportMetadata
    status: Any


class _PodSpec(TypedDict, total=False):
    nodeName: str


class PodShape(TypedDict, total=False):
    metadata: _Metadata
    spec: _PodSpec
    status: Json


class _Container(TypedDict, total=False):
    resources: Json


class _GpuPodSpec(_PodSpec, total=False):
    restartPolicy: str
    nodeSelector: Json
    affinity: Json
    tolerations: list[Json]
    resourceClaims: list[Json]
    containers: list[_Container]
    initContainers: list[_Container]


class _OwnedMetadata(_Metadata, total=False):
    ownerReferences: list[Json]
    annotations: dict[str, str]


class _PodPhase(TypedDict, total=False):
    phase: str


class GpuPodShape(TypedDict, total=False):
    metadata: _OwnedMetadata
    spec: _GpuPodSpec
    status: _PodPhase


class MetadataShape(TypedDict):
    metadata: _Metadata
