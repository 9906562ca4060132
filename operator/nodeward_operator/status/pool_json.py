"""A pool's status as the JSON that the API server stores."""

from dataclasses import asdict

from nodeward_api.cluster import Json
from nodeward_api.report import MAX_MESSAGE
from nodeward_api.status import MAX_PROBLEMS, Condition, ConditionType, PoolStatus, Problem, Rollout
from nodeward_api.units import format_time

_STATE_COUNTS = ("ready", "pending", "refused", "suspect", "drifted")
_COUNTS = ("nodes", *_STATE_COUNTS, "available", "held", "repairing", "retired", "gpus")


def conditions_by_type(stored: Json) -> dict[str, Json]:
    return {each["type"]: each for each in stored.get("conditions", ())}


def status_to_json(status: PoolStatus, stored: Json, now: float) -> Json:
    """`stored` is the present status, whose transition times are kept."""
    preview = None
    if status.preview is not None:
        shown = status.preview[:MAX_PROBLEMS]
        changes = [{"node": node, "change": change[:MAX_MESSAGE]} for node, change in shown]
        preview = {"nodes": len(status.preview), "changes": changes}
    generation = status.observed_generation
    return {
        "observedGeneration": generation,
        "summary": status.summary,
        "headline": status.headline,
        **{count: getattr(status, count) for count in _COUNTS},
        "testsOverdue": status.tests_overdue,
        "rollout": status.rollout and _clipped(status.rollout),
        "conditions": [_condition(each, generation, stored, now) for each in status.conditions],
        "problems": [_clipped(each) for each in status.problems],
        "preview": preview,
    }


def _clipped(part: Problem | Rollout) -> Json:
    body: Json = asdict(part) | {"message": part.message[:MAX_MESSAGE]}
    if wait := body.get("wait"):
        body["wait"] = {key: text[:MAX_MESSAGE] for key, text in wait.items()}
    return {key: value for key, value in body.items() if value is not None}


def blind_status(problem: str, generation: int, stored: Json, now: float) -> Json:
    """The fields that mark a stored status as out of date, and leave its counts."""
    message = f"the operator changes nothing, and these counts may be out of date: {problem}"
    degraded = Condition(ConditionType.DEGRADED, True, "OperatorBlind", message)
    conditions = conditions_by_type(stored)
    conditions[degraded.type] = _condition(degraded, generation, stored, now)
    return {"headline": degraded.type.value, "conditions": list(conditions.values())}


def _condition(condition: Condition, generation: int, stored: Json, now: float) -> Json:
    before = conditions_by_type(stored).get(condition.type, {})
    unchanged = before.get("status") == str(condition.holds) and before.get("lastTransitionTime")
    return {
        "type": condition.type.value,
        "status": str(condition.holds),
        "reason": condition.reason,
        "message": condition.message[:MAX_MESSAGE],
        "lastTransitionTime": unchanged or format_time(now),
        "observedGeneration": generation,
    }
