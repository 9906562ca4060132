"""Every decision that nodeward makes, as pure functions. Read `lifecycle` and `drain` first.

`step` decides one node and counts it in the `Ledger`, and `simulate` steps a fleet through time.
A `Decision` has the node's phase, one patch, each pod's fate, one wait, and its events. In order:

    world          the inputs: node, report, pods, pools, limits
    evidence       which report can be believed
    membership     which pools it is in, and which checks it passes     (checks, matching, proof)
    faults         each failing check, with its timer
    commands       what release, repair and retire have asked for
    settings       the pools' onDrift and repair, merged once for the node
    lifecycle      the phases, every transition, and the one gate       (budget, line, waits)
      drain          each pod's fate                                    (holders)
      repair         the next remedy, the hand-off or retirement        (remedy, operands)
      replacement    asking a provider for a new node
      neighbours     other controllers' marks, and what they are told
      closed_gpus    whether closing only its failing GPUs is enough
      retest         testing it again while it is open and idle
      burn_in        when to test, and the verdict                      (scores)
    episode        when an incident begins and ends
    patch          labels, taints and cordon                            (marks, installers)
    member_status  its entry in each pool's status                      (messages, summary)

docs/safety.md has the rules that these keep. The command line imports only the names below.
"""

from nodeward_operator.policy import events
from nodeward_operator.policy.admission import Admission, admit_host
from nodeward_operator.policy.budget import Halt, Ledger, holds_slot
from nodeward_operator.policy.decide import evidence_in, step
from nodeward_operator.policy.decision import Decision
from nodeward_operator.policy.drain import Fate, PodFate, Why, load_of
from nodeward_operator.policy.evidence import (
    STALE_AFTER,
    Evidence,
    gather,
    is_control_plane,
    labels_without_nodeward,
)
from nodeward_operator.policy.injection import (
    SPARED_NAMESPACES,
    Applicant,
    inject,
    injecting,
    injects,
)
from nodeward_operator.policy.installers import (
    POD_SECURITY_LABEL,
    installers_among,
    privileged_namespaces,
)
from nodeward_operator.policy.marks import CORDON, OWN_TAINT_IDS, drift_taint
from nodeward_operator.policy.matching import as_text, holds, matches
from nodeward_operator.policy.member_status import MemberStatus
from nodeward_operator.policy.membership import Membership, judge
from nodeward_operator.policy.messages import (
    attempt_message,
    wait_command,
    wait_message,
    wait_to_json,
)
from nodeward_operator.policy.patch import NodePatch, closing_only, restore
from nodeward_operator.policy.remedy import repair_stage
from nodeward_operator.policy.replacement import CONTRACTS, belongs_to, missing_setup
from nodeward_operator.policy.selectors import fits, required_labels, selects, tolerates
from nodeward_operator.policy.settings import strength
from nodeward_operator.policy.simulate import Change, Fleet, Forecast, simulate
from nodeward_operator.policy.summary import summarise
from nodeward_operator.policy.templates import render
from nodeward_operator.policy.vendors import GPU_RESOURCES
from nodeward_operator.policy.world import (
    NAME_FIELD,
    DaemonSet,
    DisruptionBudget,
    FiledReport,
    Node,
    NodeTerms,
    Pod,
    Role,
    Taint,
    TaskState,
    TaskStatus,
    Toleration,
    World,
)

__all__ = [
    "CONTRACTS",
    "CORDON",
    "GPU_RESOURCES",
    "NAME_FIELD",
    "OWN_TAINT_IDS",
    "POD_SECURITY_LABEL",
    "SPARED_NAMESPACES",
    "STALE_AFTER",
    "Admission",
    "Applicant",
    "Change",
    "DaemonSet",
    "Decision",
    "DisruptionBudget",
    "Evidence",
    "Fate",
    "FiledReport",
    "Fleet",
    "Forecast",
    "Halt",
    "Ledger",
    "MemberStatus",
    "Membership",
    "Node",
    "NodePatch",
    "NodeTerms",
    "Pod",
    "PodFate",
    "Role",
    "Taint",
    "TaskState",
    "TaskStatus",
    "Toleration",
    "Why",
    "World",
    "admit_host",
    "as_text",
    "attempt_message",
    "belongs_to",
    "closing_only",
    "drift_taint",
    "events",
    "evidence_in",
    "fits",
    "gather",
    "holds",
    "holds_slot",
    "inject",
    "injecting",
    "injects",
    "installers_among",
    "is_control_plane",
    "judge",
    "labels_without_nodeward",
    "load_of",
    "matches",
    "missing_setup",
    "privileged_namespaces",
    "render",
    "repair_stage",
    "required_labels",
    "restore",
    "selects",
    "simulate",
    "step",
    "strength",
    "summarise",
    "tolerates",
    "wait_command",
    "wait_message",
    "wait_to_json",
]
