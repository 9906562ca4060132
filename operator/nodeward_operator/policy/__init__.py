"""Every decision that nodeward makes, as pure functions. The safety argument is all here.

`step` decides one node and counts it in the `Ledger`. The operator, `plan`, the other commands and
the tests' model all call it. It takes a `World` and gives a `Decision`: one `Standing` for each
pool, and one `Marking` to write. In order:

    evidence   What can be believed about the node?
    case       Is it a member, and what does it pass?       (checks, matching, selectors)
    states     Which state does that put it in?             (proof)
    recovery   Is it repaired, tested or retired now?       (operands)
    drift      May it be emptied now, and of which pods?    (budget, installers, holders)
    marking    Which labels, taints and cordon follow?      (marks, templates)
    standing   What do people read about it?                (summary)

The transitions, all in `states.advance` but the one into Drifted:

    Pending, Refused -> Ready     it passes
    Pending <-> Refused           a check fails, or is Unknown again
    Pending, Refused -> Suspect   it fails, and has the pool's label already; or the pool takes a
                                  failure over from one that has gone (`states.take_over`)
    Ready -> Suspect              a check fails, or it has rebooted
    Suspect -> Drifted            its `Failure` has lasted, and `drift.Drift` begins an `Eviction`
    Suspect, Drifted -> Ready     it passes; after a `Failure`, for `recoverAfter`

The rules of docs/safety.md, with their code and their tests in tests/unit/policy:

     1  One patch                    decision.Marking               test_properties
     2  Only what is ours            marks.settle                   test_ownership
     3  No acting on half a picture  decide._Decider._advance       test_ownership
     4  Missing evidence             states.freeze                  test_evidence
                                     proof.failed_twice
     5  Proof belongs to the node    proof.can_evict, next_proof    test_proof
     6  Drift is budgeted            budget.refusal                 test_budget
                                     standing.tally
     7  Never lock out the cure      installers.locks_out           test_installers
                                     marking.Marker.cordon
     8  Control-plane nodes          case.judge                     test_ownership
    10  A failing node stays closed  decide._Decider._closing       test_closing
    11  A spared pod stays alive     marking.Marker.labels          test_sparing
    12  Every fault ends             drift.Drift                    test_properties
    13  Repair is bounded            recovery.repair                  test_repair
                                     recovery.remedies.next_step

Rule 9 is kept by admission policies. The command line imports only the names below.
"""

from nodeward_operator.policy.admission import Admission, admit_host
from nodeward_operator.policy.budget import Halt, Ledger
from nodeward_operator.policy.case import Case, judge
from nodeward_operator.policy.decide import step
from nodeward_operator.policy.decision import Decision, Marking, Standing
from nodeward_operator.policy.drift import drifts_at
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
from nodeward_operator.policy.marking import closing_only, restore
from nodeward_operator.policy.marks import CORDON, OWN_TAINT_IDS, drift_taint
from nodeward_operator.policy.matching import as_text, holds, matches
from nodeward_operator.policy.proof import migrate
from nodeward_operator.policy.selectors import fits, required_labels, selects, tolerates
from nodeward_operator.policy.summary import summarise
from nodeward_operator.policy.templates import render
from nodeward_operator.policy.vendors import GPU_RESOURCES
from nodeward_operator.policy.world import (
    NAME_FIELD,
    DaemonSet,
    ErrandState,
    ErrandStatus,
    FiledReport,
    Node,
    NodeTerms,
    Pod,
    Taint,
    Toleration,
    World,
)

__all__ = [
    "CORDON",
    "GPU_RESOURCES",
    "NAME_FIELD",
    "OWN_TAINT_IDS",
    "POD_SECURITY_LABEL",
    "SPARED_NAMESPACES",
    "STALE_AFTER",
    "Admission",
    "Applicant",
    "Case",
    "DaemonSet",
    "Decision",
    "ErrandState",
    "ErrandStatus",
    "Evidence",
    "FiledReport",
    "Halt",
    "Ledger",
    "Marking",
    "Node",
    "NodeTerms",
    "Pod",
    "Standing",
    "Taint",
    "Toleration",
    "World",
    "admit_host",
    "as_text",
    "closing_only",
    "drift_taint",
    "drifts_at",
    "fits",
    "gather",
    "holds",
    "inject",
    "injecting",
    "injects",
    "installers_among",
    "is_control_plane",
    "judge",
    "labels_without_nodeward",
    "matches",
    "migrate",
    "privileged_namespaces",
    "render",
    "required_labels",
    "restore",
    "selects",
    "step",
    "summarise",
    "tolerates",
]
