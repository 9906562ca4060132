"""`explain --bundle`: one archive about a node, for a vendor's ticket."""

import io
import tarfile
import time
import zipfile
from contextlib import redirect_stdout, suppress
from pathlib import Path

from nodeward_api.api_errors import ApiError
from nodeward_api.cluster import Cluster, Json
from nodeward_api.errors import NodewardError
from nodeward_api.incident import incident_to_json, read_incidents
from nodeward_api.names import GROUP, REPORTS_PATH
from nodeward_cli.cluster.lookup import get_node
from nodeward_cli.commands.explain.account import NodeExplanation
from nodeward_cli.commands.explain.ticket import ticket
from nodeward_cli.commands.explain.view import print_explanation
from nodeward_cli.terminal.output import json_text


async def bundle_files(cluster: Cluster, explanation: NodeExplanation) -> dict[str, str]:
    """The archive's files by name. Of pods it has only names, never a spec."""
    name = explanation.node
    with redirect_stdout(io.StringIO()) as text:
        print_explanation(explanation, cluster.clock.now())
    data: dict[str, object] = {
        "explain.json": explanation,
        "node.json": _trimmed(await get_node(cluster, name)),
    }
    if report := await cluster.find(f"{REPORTS_PATH}/{name}"):
        data["nodereport.json"] = _trimmed(report)
    files = {"explain.txt": text.getvalue()}
    incidents = []
    with suppress(ApiError):  # the explanation says so if they may not be read
        incidents = [each async for each in read_incidents(cluster, node=name)]
        data["incidents.json"] = list(map(incident_to_json, incidents))
    files["ticket.txt"] = ticket(explanation, incidents)
    return files | {file: json_text(each, indent=2) + "\n" for file, each in data.items()}


def _trimmed(body: Json) -> Json:
    """Leaves out what is no vendor's business: others' annotations, and the images on the node."""
    metadata = body["metadata"]
    metadata.pop("managedFields", None)
    annotations = metadata.get("annotations", {})
    metadata["annotations"] = {key: text for key, text in annotations.items() if GROUP in key}
    body.get("status", {}).pop("images", None)
    return body


def write_bundle(path: Path, folder: str, files: dict[str, str]) -> None:
    """Writes a zip file if the name ends in .zip, and a gzipped tar file otherwise."""
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as zipped:
                for name, text in files.items():
                    zipped.writestr(f"{folder}/{name}", text)
            return
        with tarfile.open(path, "w:gz") as tarred:
            for name, text in files.items():
                entry, content = tarfile.TarInfo(f"{folder}/{name}"), text.encode()
                entry.size, entry.mtime = len(content), int(time.time())
                tarred.addfile(entry, io.BytesIO(content))
    except OSError as error:
        raise NodewardError(f"cannot write {path}: {error.strerror}; check the path") from None
