"""The policy's input: the cluster, as frozen values."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

from nodeward_api.limits import Limits
from nodeward_api.names import NAMESPACE, UNREADY_TAINTS
from nodeward_api.pool import Expression, Pool, UnreadablePool
from nodeward_api.record import NO_RECORD, Record, UnreadableRecord
from nodeward_api.replacements import Replacements
from nodeward_api.report import Report
from nodeward_api.waivers import Waiver

# Required node affinity: a node fits when all expressions of any one term hold. `matchFields` is
# folded in under this key, which no label can have.
NodeTerms = tuple[tuple[Expression, ...], ...]
NAME_FIELD = " metadata.name"
DAEMON_SETS, SLICES, MODULES = "DaemonSets", "ResourceSlices", "KMM Modules"


@dataclass(frozen=True, slots=True)
class Taint:
    key: str
    value: str
    effect: str
    time_added: str = ""

    @property
    def id(self) -> str:
        """Kubernetes allows one taint for each key and effect."""
        return f"{self.key}:{self.effect}"

    def __str__(self) -> str:
        return f"{self.key}={self.value}:{self.effect}" if self.value else self.id


@dataclass(frozen=True, slots=True)
class Toleration:
    key: str = ""
    exists: bool = False
    value: str = ""
    effect: str = ""
    seconds: int | None = None


class DraDevice(NamedTuple):
    """A GPU or a part of one, as a ResourceSlice names it."""

    driver: str
    pool: str
    name: str


_NO_DEVICES: Mapping[DraDevice, str] = {}


class Demand(Enum):
    """Whether users' pods need a node's GPUs."""

    UNKNOWN = auto()
    IDLE = auto()
    NEEDED = auto()  # a GPU pod is on the node, or waits and fits it


class Load(NamedTuple):
    """What runs on a node, as far as it decides the order of a rollout."""

    jobs: int = 0  # pods that would finish first
    gpus: int = 0  # in use
    protected: tuple[str, ...] = ()  # the pods with nodeward.io/do-not-evict


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    uid: str = ""
    version: str = field(default="", compare=False)
    labels: Mapping[str, str] = field(default_factory=dict)
    taints: tuple[Taint, ...] = ()
    record: Record | UnreadableRecord = NO_RECORD
    boot_id: str = ""
    cordoned: bool = False
    held_until: float = 0.0
    hold_reason: str = ""
    accepted_gpus: int | None = None
    stated_facts: tuple[tuple[str, str], ...] = ()
    conditions: tuple[tuple[str, str], ...] = ()
    shown_ready: str = ""  # the status of nodeward's own condition, which is never evidence
    gpu_resources: tuple[tuple[str, int, int], ...] = ()  # name, allocatable, capacity
    sliced_gpus: int = 0  # how many of its GPUs a DRA driver offers
    created: float = 0.0
    accepts_links: bool = False  # its ports and links are to count as they are now
    repair_request: str | None = None  # the annotation that `nodeward repair` sets
    release: str | None = None  # the annotation that `nodeward release` sets
    retirement: str | None = None  # the annotation that `nodeward retire` sets
    waivers: tuple[Waiver, ...] = ()
    provider_id: str = ""
    own_cordon: bool = False  # it has the annotation that says that nodeward set the cordon
    annotations: frozenset[str] = frozenset()  # their keys
    finalizers: tuple[str, ...] = ()
    deleting: bool = False
    machine: str = ""  # namespace/name of its Cluster API Machine
    not_ready_since: float = 0.0
    test_request: bool = False  # it has the annotation that `nodeward test` sets
    demand: Demand = Demand.UNKNOWN
    load: Load | None = None  # known only while a rollout or a retest has all pods watched
    devices: Mapping[DraDevice, str] = field(default_factory=lambda: _NO_DEVICES)  # to their GPUs
    rule_problem: str | None = None  # why no DeviceTaintRule can be made; None if nobody has tried

    @property
    def known_record(self) -> Record:
        """Empty where its record cannot be read."""
        return self.record if isinstance(self.record, Record) else NO_RECORD

    @property
    def cordoned_by_others(self) -> bool:
        return self.cordoned and not self.own_cordon

    @property
    def closed(self) -> bool:
        return self.cordoned or any(taint.key in UNREADY_TAINTS for taint in self.taints)

    @property
    def not_ready(self) -> bool:
        return ("Ready", "False") in self.conditions or ("Ready", "Unknown") in self.conditions


@dataclass(frozen=True, slots=True)
class FiledReport:
    report: Report
    written: float  # by the API server's clock
    owner: str = ""  # the uid of the Node that it is about
    notice: str = ""  # the last that the operator has sent its agent


@dataclass(frozen=True, slots=True)
class Owner:
    """The controller of a pod, as its ownerReference names it."""

    api_version: str
    kind: str
    name: str
    uid: str


@dataclass(frozen=True, slots=True)
class DisruptionBudget:
    name: str  # namespace/name
    allowed: int | None  # the evictions that it allows now; None if this pod costs it none


@dataclass(frozen=True, slots=True)
class Refusal:
    """The API server's last answer to a pod's eviction."""

    message: str
    by_guard: bool  # a budget or a webhook, which onDrift.deadline overrules


@dataclass(frozen=True, slots=True)
class Pod:
    namespace: str
    name: str
    uid: str = ""
    created: float = 0.0
    started: float = 0.0
    deadline: float | None = None  # when its deletion is due to be complete
    running: bool = False
    daemon: bool = False
    static: bool = False
    protected: bool = False  # by nodeward.io/do-not-evict
    drain: str = ""  # its annotation nodeward.io/drain, in lower case
    runs_to_completion: bool = False  # its restartPolicy is Never or OnFailure
    asks_to_stay: bool = False  # by an autoscaler's annotation
    gpus: int = 0  # how many it asks for as extended resources
    needs: NodeTerms = ((),)
    tolerations: tuple[Toleration, ...] = ()
    owner: Owner | None = None
    gang: str = ""  # the group of pods that it runs in, as Kind/name
    labels: Mapping[str, str] = field(default_factory=dict, compare=False)
    ready: bool = False
    pending: bool = False
    claims: tuple[str, ...] = ()  # its ResourceClaims; one that is yet to be made has no name
    volumes: tuple[str, ...] = ()  # its PersistentVolumeClaims

    # Looked up only for the pods of a failing node.
    devices: tuple[str, ...] | None = None  # its claims' GPUs, by UUID, address or as ""
    local_volume: bool = False
    budgets: tuple[DisruptionBudget, ...] = ()
    refusal: Refusal | None = None

    @property
    def wants_gpu(self) -> bool:
        return bool(self.gpus or self.devices)

    @property
    def gpu_count(self) -> int:
        return self.gpus or len(self.devices or ())

    @property
    def may_want_gpu(self) -> bool:
        return self.wants_gpu or (bool(self.claims) and self.devices is None)

    @property
    def drainable(self) -> bool:
        """False for pods that belong to the node, and for the operator, which must reopen it."""
        return not (self.daemon or self.static or self.namespace == NAMESPACE)

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


class TaskState(Enum):
    BLOCKED = auto()  # it cannot be made, or cannot start
    CROWDED = auto()  # the kubelet has too few free devices for it
    PENDING = auto()
    RUNNING = auto()
    SUCCEEDED = auto()
    FAILED = auto()
    GONE = auto()


@dataclass(frozen=True, slots=True)
class TaskStatus:
    """How a node's burn-in pod, hand-off request or replacement stands."""

    name: str
    state: TaskState
    message: str = ""


class Role(Enum):
    """Why a DaemonSet matters to a node's taints."""

    INSTALLER = auto()  # no taint may lock it out
    STORAGE = auto()  # pods need it to let go of their volumes, so it must survive NoExecute
    REMEDIATOR = auto()  # it reboots the node for a hand-off, so it must survive NoExecute too
    MODULE = auto()  # KMM unloads its driver under a taint or a cordon that it does not tolerate
    UNPROVEN = auto()  # named like an installer, in a namespace that may not be allowed to run one


@dataclass(frozen=True, slots=True)
class DaemonSet:
    """A DaemonSet, or a KMM Module, which selects nodes and tolerates taints in the same way."""

    namespace: str
    name: str
    needs: NodeTerms = ((),)
    tolerations: tuple[Toleration, ...] = ()
    privileged: bool = False  # its pods are privileged or mount host paths
    has_pods: bool = False  # the API server has admitted a pod of its current template
    csi_plugin: bool = False  # it registers a storage driver with the kubelet
    role: Role = Role.INSTALLER

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


@dataclass(frozen=True)
class World:
    """What is the same for every node."""

    pools: Mapping[str, Pool | UnreadablePool]
    deleted: Set[str] = frozenset()  # pools proven gone; one that is merely absent is frozen
    repair_daemon_sets: tuple[DaemonSet, ...] = ()  # from `installers_among`
    limits: Limits = field(default_factory=Limits)
    watching_since: float = 0.0  # no drift timer reaches back across an outage
    held_startup_taints: Set[str] = frozenset()  # of pools that are absent and not proven deleted
    unread: Set[str] = frozenset()  # DAEMON_SETS, SLICES or MODULES, where they may not be listed
    slurm: bool = False  # Slinky is installed, and it heeds only a cordon
    replacements: Replacements | None = None  # None while their ConfigMap is missing

    @cached_property
    def previews(self) -> frozenset[str]:
        pools = (pool for pool in self.pools.values() if isinstance(pool, Pool))
        return frozenset(pool.name for pool in pools if pool.spec.mode == "Preview")

    @cached_property
    def closes_gpus(self) -> bool:
        pools = (pool for pool in self.pools.values() if isinstance(pool, Pool))
        return any(pool.spec.on_drift.close == "GPUs" for pool in pools)

    @cached_property
    def tested(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The labels and the facts by which pools choose their members."""
        specs = [pool.spec for pool in self.pools.values() if isinstance(pool, Pool)]
        labels = {each.key for spec in specs for each in spec.node_selector.expressions}
        return tuple(labels), tuple({each.fact for spec in specs for each in spec.requirements})

    @cached_property
    def choices(self) -> dict[object, Any]:
        """What `membership` has worked out for this world. Any change makes a new world."""
        return {}
