"""The NodePool CRD."""

from nodeward_api.checks import CHECKS
from nodeward_api.facts import FACTS
from nodeward_api.names import AUTOSCALER_STARTUP_PREFIX, BURN_IN_NAMESPACE, NAMESPACE, POOL_LABEL
from nodeward_api.pool import CHECK_GROUPS, Action, Operator
from nodeward_api.repair import Provider
from nodeward_api.report import MAX_MESSAGE, MAX_NAME
from nodeward_api.schema import rules
from nodeward_api.schema.parts import (
    Schema,
    array,
    choice,
    column,
    crd,
    fields,
    integer,
    keyed,
    mapping,
    ruled,
    switch,
    text,
)
from nodeward_api.status import MAX_PROBLEMS, ConditionType, State

_MAX_KEY = 317  # a 253-character prefix, a slash and a 63-character name
_MAX_NODE_NAME = 253


def _requirements(description: str) -> Schema:
    facts = "\n".join(f"{fact.name} ({fact.type}): {fact.meaning}" for fact in FACTS.values())
    requirement = fields(
        "A test of one fact. A fact that could not be read admits no node and releases none.",
        {
            "fact": ruled(text(f"custom.<name>, or one of these:\n{facts}", MAX_NAME), rules.FACT),
            "operator": choice(
                "Comparison follows the fact's type. Text ignores case; a version compares on as "
                "many parts as the value has; a list is In when any of its items is.",
                Operator,
            ),
            "values": array("What to compare with, in quotes.", 32, text("A value.", 128)),
        },
        required=["fact", "operator"],
    )
    return array(description, 16, ruled(requirement, rules.VALUE_COUNT, *rules.COMPARABLE))


def _selector(description: str) -> Schema:
    value = ruled(text("A label value.", 128), rules.VALUE)
    expression = fields(
        "A test of one label.",
        {
            "key": ruled(text("The label's key.", _MAX_KEY), rules.KEY),
            "operator": choice("How to test it.", list(Operator)[:4]),
            "values": array("The values for In and NotIn.", 256, value),
        },
        required=["key", "operator"],
    )
    return fields(
        description,
        {
            "matchLabels": ruled(mapping("Labels that must be there.", 32, value), rules.KEYS),
            "matchExpressions": array("All must hold.", 16, ruled(expression, rules.VALUE_COUNT)),
        },
    )


def _labels(description: str) -> Schema:
    meaning = (
        "A label value, or a template like {gpu.product}. A quantity can be given as "
        "{gpu.memory:MiB}, and one part of a version with :major or :minor."
    )
    value = ruled(text(meaning, 128), *rules.TEMPLATE)
    return ruled(mapping(description, 32, value), rules.KEYS, rules.FREE_KEYS)


def _taints() -> Schema:
    taint = fields(
        "A dedicated taint.",
        {
            "key": ruled(text("The taint's key.", _MAX_KEY), rules.KEY, rules.FREE_KEY),
            "value": ruled(text("The taint's value.", 128), rules.VALUE),
            "effect": choice(
                "NoExecute is not allowed: only drift evicts, and within a budget.",
                ["NoSchedule", "PreferNoSchedule"],
            ),
        },
        required=["key", "effect"],
    )
    return keyed(array("Taints on every member, passing or not.", 16, taint), "key", "effect")


def _duration(description: str, default: str = "", *more_rules: Schema) -> Schema:
    schema = text(description, 24) | ({"default": default} if default else {})
    return ruled(schema, rules.DURATION, *more_rules)


def _positive_duration(description: str, default: str = "") -> Schema:
    return _duration(description, default, rules.NOT_ZERO)


def _limit(description: str, default: int | str) -> Schema:
    schema = {"x-kubernetes-int-or-string": True, "description": description, "default": default}
    return ruled({**schema, "maxLength": 16}, rules.LIMIT)


def _on_drift() -> Schema:
    properties = {
        "action": choice(
            "Evict and Drain remove harmed pods, let pods that would lose work finish, and move "
            "the rest. Both honour PodDisruptionBudgets until deadline. Evict also taints the node "
            "NoExecute, once that would delete no pod that a budget covers or that may finish. "
            "Quarantine evicts nothing.",
            Action,
            default="Evict",
        ),
        "close": choice(
            "GPUs closes only the failing GPUs, each with a DeviceTaintRule, where a fault is "
            "confined to them and the node offers its GPUs only through DRA. Otherwise, and for a "
            "remedy, the whole node closes.",
            ["Node", "GPUs"],
            default="Node",
        ),
        "drainPods": choice(
            "Which pods Drain evicts. Dependent: only those that select a label of this pool, "
            "require one by affinity, or request a GPU in a GPU pool. Affected: only those that "
            "the fault harms, such as the holders of a failing GPU. Where the holders are not "
            "known, no running pod is evicted on a guess.",
            ["All", "Dependent", "Affected"],
            default="All",
        ),
        "evictFor": array(
            "The checks whose failure evicts; other failures only quarantine. Absent: every check.",
            32,
            ruled(
                text("A check, a group of checks, or require.", MAX_NAME), rules.CHECK_OR_REQUIRE
            ),
        ),
        "after": _duration("How long a failure must last.", "2m"),
        "afterRestart": _duration(
            "How long a failure must last following a reboot or an announced driver upgrade.", "25m"
        ),
        "recoverAfter": _duration(
            "How long a node must pass again. Doubles for a node that flaps.", "60s"
        ),
        "maxConcurrent": _limit(
            "How many nodes are emptied at once: a number, or a percentage of the admitted nodes, "
            "rounded up.",
            "10%",
        ),
        "haltAbove": _limit(
            "While more admitted nodes than this are failing, no further node drifts. It is also "
            "the most nodes (but at least one) that failures with the harm Risk alone close. "
            "A number, or a percentage, rounded up.",
            "20%",
        ),
        "waitForJobs": _duration(
            "How long running pods that the fault does not harm, and that would lose work, may "
            "finish first. Absent: until they end, or until deadline or repair.waitForPods."
        ),
        "deadline": _duration(
            "Once a drain has lasted this long, the pods that it still waits for are removed, even "
            "against a disruption budget or a webhook. For Evict and Drain. Absent: never."
        ),
        "exclusive": switch(
            "On this pool's members, no other pool's action goes further than this one's."
        ),
    }
    description = "What happens when an admitted node starts to fail."
    return ruled(
        fields(description, properties, default={}), rules.DRAIN_ONLY, rules.DEADLINE_EVICTS
    )


def _repair() -> Schema:
    hand_off = fields(
        "After the remedies: a medik8s remediation template, from which a request is made.",
        {
            "apiVersion": ruled(
                text("The template's group and version.", 253), rules.GROUP_VERSION
            ),
            "kind": ruled(text("Its kind, which ends in Template.", 63), rules.TEMPLATE_KIND),
            "namespace": ruled(text("Its namespace.", 63), rules.NAMESPACE_NAME),
            "name": ruled(text("Its name.", 253), rules.OBJECT_NAME),
        },
        required=["apiVersion", "kind", "namespace", "name"],
    )
    properties = {
        "remedies": array(
            "What may be done, if the agent's repair.allow has it too. The mildest comes first.",
            3,
            choice("A remedy.", ["RestartRuntime", "ResetGPU", "Reboot"]),
        ),
        "handOff": hand_off,
        "replace": choice(
            "The last step, and the only one for a fault that needs new hardware or a dead node: "
            "whom to ask for a new node. The node's local disks are lost. The chart's value "
            "replace must name the same provider.",
            Provider,
        ),
        "maxReplacements": _limit(
            "No more nodes than this are replaced within window: a number, or a percentage of the "
            "admitted nodes, rounded up.",
            "5%",
        ),
        "maxConcurrent": _limit(
            "How many nodes are repaired at once: a number, or a percentage.", 1
        ),
        "maxAttempts": integer(
            "A node that needs more repairs than this within window is replaced or retired.",
            default=3,
            minimum=1,
            maximum=32,
        ),
        "window": _positive_duration("For maxAttempts and maxReplacements.", "72h"),
        "waitForPods": _duration(
            "How long pods that a remedy would harm may finish before they are drained. "
            "Absent: for ever."
        ),
    }
    return ruled(
        fields("Repairs failing nodes. Absent: nothing is repaired.", properties), rules.HAS_A_STEP
    )


def _burn_in() -> Schema:
    return fields(
        "A test that a node must pass while it is closed: before it is first admitted, and after "
        "each repair. Absent: none.",
        {
            "template": ruled(
                text(f"A PodTemplate in the namespace {BURN_IN_NAMESPACE}.", 253), rules.OBJECT_NAME
            ),
            "timeout": _positive_duration("How long the test may take.", "30m"),
            "tolerance": ruled(
                text(
                    "How far its score may lie below the median of the pool's nodes with the same "
                    "model of GPU.",
                    4,
                    default="10%",
                ),
                rules.PERCENTAGE,
            ),
            "every": _positive_duration(
                "Tests each idle node again this long after its last test. Absent: only at "
                "admission and after a repair."
            ),
        },
        required=["template"],
    )


def _inject() -> Schema:
    return fields(
        "Gives new pods this pool's tolerations and selector, where they request one of its "
        f"resources or name it in the label {POOL_LABEL}. Absent: pods are left alone.",
        {
            "namespaceSelector": _selector(
                "A standard label selector on the pod's namespace. {} selects all but kube-system "
                f"and {NAMESPACE}, which are never selected."
            ),
            "resources": array(
                "Absent: [nvidia.com/gpu] where the pool asks for a GPU, else none.",
                16,
                ruled(text("A resource's name.", _MAX_KEY), rules.KEY),
            ),
        },
        required=["namespaceSelector"],
    )


def _spec() -> Schema:
    checks = "\n".join(f"{name}: {meaning}" for name, meaning in CHECKS.items())
    groups = "\n".join(f"{name}: the group of {', '.join(of)}" for name, of in CHECK_GROUPS.items())
    term = fields(
        "One alternative.", {"match": _requirements("All must hold.")}, required=["match"]
    )
    startup_key = text("A taint's key.", _MAX_KEY)
    properties = {
        "nodeSelector": _selector(
            "A standard label selector. Labels that nodeward added are ignored. "
            "Default: every worker."
        ),
        "match": _requirements("The facts that make a node a member. All must hold."),
        "matchAny": array("Alternatives, of which one must hold, beside match.", 8, term),
        "require": _requirements("A member that misses one of these is refused, not ignored."),
        "checks": array(
            "What a member must pass. Absent: [gpu] where the pool asks for a GPU, else none.\n"
            f"{groups}\n{checks}\n"
            "custom.<name>: The admin's own command succeeds\n"
            "condition.<Type>: That Node condition is False\n"
            "condition.<Type>=True: That Node condition is True",
            32,
            ruled(text("A check.", MAX_NAME), rules.CHECK, rules.READY_IS_NO_CHECK),
        ),
        "labels": _labels("Labels on members that pass."),
        "memberLabels": _labels(
            "Labels on every member, passing or not: what driver installers select on."
        ),
        "taints": _taints(),
        "startupTaints": array(
            "Keys of taints that nodes register with. The patch that admits a node lifts them.",
            16,
            ruled(startup_key, rules.KEY, rules.free_key_or(AUTOSCALER_STARTUP_PREFIX)),
        ),
        "closeRefused": switch(
            "Also close a member that fails a check and was never admitted. After afterRestart "
            "its startup taints are lifted, so that an autoscaler stops waiting for it."
        ),
        "onDrift": _on_drift(),
        "onDelete": choice(
            "Remove puts each node back as it was. Retain leaves labels and dedicated taints.",
            ["Remove", "Retain"],
            default="Remove",
        ),
        "mode": choice(
            "In Preview, marks are frozen, nothing evicts, and status says what would change.",
            ["Enforce", "Preview"],
            default="Enforce",
        ),
        "priority": integer(
            "Between pools that want different values, the higher wins.", format="int32", default=0
        ),
        "overwrite": switch("Take over a label or taint that someone else set to another value."),
        "includeControlPlane": switch("Let control-plane nodes be members."),
        "inject": _inject(),
        "repair": _repair(),
        "burnIn": _burn_in(),
    }
    description = "Which nodes are members, what they must pass, and what they get."
    return ruled(fields(description, properties, default={}), *rules.NO_OVERLAP)


def _status() -> Schema:
    node = text("The node's name.", _MAX_NODE_NAME)
    reason = text("Why, in one word.", MAX_NAME)
    message = text("What was found, and what to do.", MAX_MESSAGE)
    condition = fields(
        "A standard condition.",
        {
            "type": text(f"One of {', '.join(ConditionType)}.", MAX_NAME),
            "status": choice("Whether it holds.", ["True", "False", "Unknown"]),
            "reason": reason,
            "message": message,
            "lastTransitionTime": text("When status last changed.", 40, format="date-time"),
            "observedGeneration": integer("The generation that it was judged on."),
        },
        required=["type", "status"],
    )
    wait = fields(
        "What the node waits for.",
        {
            "for": text("The kind of wait, such as a timer, a slot, pods or a person.", MAX_NAME),
            "reason": text("Why it waits.", MAX_MESSAGE),
            "until": text("When the wait ends by itself. Absent: at no set time.", 40),
            "command": text("The command that ends it.", MAX_MESSAGE),
            "message": text("The wait in words. The problem's message ends with it.", MAX_MESSAGE),
        },
    )
    problem = fields(
        "One node that needs attention.",
        {
            "node": node,
            "state": choice("Its state.", State),
            "reason": reason,
            "message": message,
            "wait": wait,
        },
    )
    change = fields("One node.", {"node": node, "change": text("What changes.", MAX_MESSAGE)})
    return fields(
        "What the operator last found.",
        {
            "observedGeneration": integer("The generation that this status describes."),
            "summary": text("The conditions in one word.", MAX_NAME),
            "headline": text("What kubectl shows: summary, or Degraded or Paused.", MAX_NAME),
            "nodes": integer("Nodes known to be members."),
            "ready": integer("Members that passed and carry the labels."),
            "available": integer("Ready members that are not closed, held, cordoned or NotReady."),
            "held": integer("Members that are held."),
            "repairing": integer("Members that are being repaired, or tested after that."),
            "retired": integer("Members that stay closed until a person releases them."),
            "pending": integer("Nodes waiting for evidence, also those that may not be members."),
            "refused": integer("Members that failed and were never admitted."),
            "suspect": integer(
                "Admitted members that are closed to new pods, or have closed GPUs."
            ),
            "drifted": integer("Members whose failure has lasted, so that onDrift applies."),
            "gpus": integer("GPUs in service: on Ready members, and beside a closed GPU."),
            "testsOverdue": integer("Members whose last test is older than burnIn.every."),
            "rollout": fields(
                "The repairs that nodeward repair asked for, while any is unfinished.",
                {
                    "remedy": text("What was asked for.", MAX_NAME),
                    "done": integer("Members that have had it, and have passed."),
                    "active": integer("Members that are closed for it."),
                    "waiting": integer("Members whose turn has not come."),
                    "stopped": integer("Members that came back worse. Each keeps its slot."),
                    "message": text("What holds it up.", MAX_MESSAGE),
                },
            ),
            "conditions": keyed(array("Ready means the spec is in force.", 16, condition), "type"),
            "problems": array("The worst first.", MAX_PROBLEMS, problem),
            "preview": fields(
                "In mode Preview: what Enforce would do now.",
                {
                    "nodes": integer("How many nodes would change."),
                    "changes": array("The first of them.", MAX_PROBLEMS, change),
                },
            ),
        },
        default={"observedGeneration": -1},  # or kstatus calls a pool that nobody has seen healthy
    )


def nodepool_crd() -> Schema:
    counts = ("Nodes", "Ready", "Refused", "Suspect", "Drifted", "GPUs")
    root = fields(
        "A set of nodes, the hardware they must prove, and the labels and taints they get.",
        {"spec": _spec(), "status": _status()},
    )
    columns = [column(name, "integer", f".status.{name.lower()}") for name in counts]
    return crd("NodePool", "nwp", root, [*columns, column("Status", "string", ".status.headline")])
