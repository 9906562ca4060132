"""A Node with a repair request in its record, as the operator writes it."""

from nodeward_api.names import STATE_ANNOTATION, UNREADY_TAINT
from nodeward_api.record import VERSION, Record, Repair, Request, record_to_text

UID = "uid-1"


def requested(remedy, boot, *, id="r1", uid=UID, record=None, annotations=None, spec=None, **more):  # noqa: A002
    """`record` has more fields of the Record, and `more` of its Request."""
    repair = Repair("gpu", 1, boot, remedy, request=Request(id, 1, **more))
    text = record_to_text(Record(VERSION, **{"node": uid, **(record or {})}, repair=repair))
    closed = {"taints": [{"key": UNREADY_TAINT, "effect": "NoSchedule"}]}
    return {
        "metadata": {"uid": uid, "annotations": {STATE_ANNOTATION: text, **(annotations or {})}},
        "spec": closed if spec is None else spec,
    }
