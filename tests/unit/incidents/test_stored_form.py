from datetime import UTC, datetime
from itertools import product

import msgspec

from nodeward_api.incident import (
    NODE_LABEL,
    OPEN_LABEL,
    BurnInAttempt,
    EvictedPod,
    EvictionRoute,
    FaultyGpu,
    GpuUse,
    Incident,
    IncidentEnding,
    IncidentPhase,
    IncidentSpec,
    IncidentStatus,
    RepairAttempt,
    TimelineEntry,
    incident_from_json,
    incident_name,
    incident_to_json,
    node_label,
)
from nodeward_api.schema.nodeincident import nodeincident_crd, within_bounds
from nodeward_api.schema.reference import field_paths

START, END = datetime(2026, 3, 1, 12, tzinfo=UTC), datetime(2026, 3, 1, 13, tzinfo=UTC)


def full_incident(text="x", copies=1, node="gpu-1", preview=False):
    """Every field is set."""
    spec = IncidentSpec(node, "uid-1", START, text, text, text, 8, text, preview)
    status = IncidentStatus(
        IncidentPhase.RESOLVED,
        pools=(text,) * copies,
        check=text,
        reason=text,
        message=text,
        note=text,
        serials_before=(text,) * copies,
        serials_after=(text,) * copies,
        devices=(FaultyGpu(text, text, text, text),) * copies,
        kernel_lines=(text,) * copies,
        evicted=copies,
        pods=(EvictedPod(text, text, text, START, EvictionRoute.DRAIN, text, text, 8, 60),)
        * copies,
        gpus_in_use=(GpuUse(START, 7),) * copies,
        timeline=(TimelineEntry(START, text, text),) * copies,
        repairs=(RepairAttempt(text, text, START, text, END, text),) * copies,
        burn_ins=(BurnInAttempt(text, START, text, END, 1.5, text),) * copies,
        ended=END,
        ending=IncidentEnding.REOPENED,
        lasted="1h",
    )
    return Incident(spec, status)


def paths(value, prefix):
    if isinstance(value, list):
        return paths(value[0], f"{prefix}[]")
    inner = value.items() if isinstance(value, dict) else ()
    return {
        path for key, each in inner for path in (f"{prefix}.{key}", *paths(each, f"{prefix}.{key}"))
    }


def test_an_incident_reads_back_as_it_was_written():
    assert incident_from_json(incident_to_json(full_incident())) == full_incident()


def test_the_schema_has_exactly_the_fields_that_are_written():
    body = incident_to_json(full_incident(preview=True))
    root = nodeincident_crd()["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]
    for section in ("spec", "status"):
        assert paths(body[section], section) == dict(field_paths(root[section], section)).keys()


def test_long_texts_and_lists_are_cut():
    status = within_bounds(incident_to_json(full_incident("é" * 2000, copies=100)))["status"]
    assert status["message"] == "é" * 511 + "…"
    assert len(status["kernelLines"]) == 8
    assert len(status["timeline"][0]["message"]) == 512


def test_a_newer_field_is_ignored_and_a_damaged_incident_is_none():
    body = incident_to_json(full_incident())
    assert incident_from_json({**body, "status": {**body["status"], "new": 1}}) == full_incident()
    assert incident_from_json({**body, "spec": {}}) is None


def test_only_an_incident_that_has_not_ended_is_labelled_open():
    ended = full_incident()
    going_on = Incident(ended.spec, msgspec.structs.replace(ended.status, ended=None))
    assert incident_to_json(ended)["metadata"]["labels"] == {NODE_LABEL: "gpu-1"}
    assert incident_to_json(going_on)["metadata"]["labels"][OPEN_LABEL] == "true"


def test_names_differ_by_node_uid_and_start():
    specs = product("a", "12", (START, END), (False, True))
    assert len({incident_name(IncidentSpec(*each[:3], preview=each[3])) for each in specs}) == 8


def test_long_node_names_get_labels_of_their_own():
    labels = {node_label("n" * 70 + suffix) for suffix in "ab"}
    assert [len(label) for label in labels] == [63, 63]
