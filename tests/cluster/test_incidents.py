"""NodeIncidents on a real control plane."""

from nodeward_api.incident import INCIDENTS_PATH, incident_to_json, read_incidents
from nodeward_api.schema.nodeincident import within_bounds
from tests.unit.incidents.test_stored_form import full_incident


def stored(lab, node=""):
    async def read():
        return [each async for each in read_incidents(lab.sandbox.admin, node=node)]

    return lab.run(read())


def test_the_largest_incident_is_stored_and_kubectl_tells_the_story(lab):
    lab.cleanups.callback(lab.api.delete, INCIDENTS_PATH)
    long_name = ".".join(["n" * 49] * 5)
    largest = full_incident("😀" * 2000, copies=100, node=long_name)
    for incident in (largest, full_incident()):
        lab.api.create(INCIDENTS_PATH, within_bounds(incident_to_json(incident)))

    assert stored(lab, "gpu-1") == [full_incident()]
    assert [each.spec.node for each in stored(lab, long_name)] == [long_name]
    header, row = lab.kubectl("get", "nwi", "-l", "nodeward.io/node=gpu-1").stdout.splitlines()
    assert " ".join(header.split()) == "NAME NODE PHASE REASON GPU EVICTED REPAIR LASTED AGE"
    assert row.split()[1:-1] == ["gpu-1", "Resolved", "x", "x", "1", "x", "1h"]
