"""Chooses a context from the kubeconfig files, by kubectl's rules.

The Kubernetes client merges several files differently, and so can choose another cluster.
"""

import os
from dataclasses import dataclass
from pathlib import Path

import yaml

from nodeward_api.cluster import Json
from nodeward_api.errors import NodewardError
from nodeward_api.textfile import read_text

_MAX_FILE = 64 << 20
_PATH_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


@dataclass(frozen=True, slots=True)
class Target:
    """Which cluster to use, in kubectl's terms. With neither set: `KUBECONFIG`, then the pod's."""

    kubeconfig: str | None = None
    context: str | None = None

    @property
    def paths(self) -> list[Path]:
        if self.kubeconfig:
            return [Path(self.kubeconfig).expanduser()]
        if listed := os.environ.get("KUBECONFIG"):
            return [Path(path) for path in listed.split(os.pathsep) if path]
        return [Path.home() / ".kube/config"]


@dataclass(frozen=True, slots=True)
class KubeContext:
    """One context, with its cluster's and its user's entries. Their paths are absolute."""

    name: str
    namespace: str
    cluster: Json
    user: Json
    cluster_name: str = ""


def unusable(target: Target, cause: object) -> NodewardError:
    """The error for a mistake in the target's files."""
    paths = os.pathsep.join(map(str, target.paths))
    return NodewardError(
        f"cannot use the kubeconfig {paths}: {' '.join(str(cause).split())}; "
        "fix it, or pass another with --kubeconfig"
    )


def find_context(target: Target) -> KubeContext | None:
    """The context that kubectl would use, or None where none of the files exists."""
    paths = [path for path in dict.fromkeys(target.paths) if path.exists()]
    if not paths:
        return None
    merged: Json = {"current-context": "", "context": {}, "cluster": {}, "user": {}}
    for path in paths:
        try:
            _merge(merged, path)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise unusable(Target(str(path)), f"line {line}: {error.problem}") from None
        except (yaml.YAMLError, ValueError) as error:
            raise unusable(Target(str(path)), error) from None
        except (AttributeError, KeyError, TypeError):
            raise unusable(Target(str(path)), "it is not laid out like one") from None
    name = target.context or merged["current-context"]
    if not name:
        raise unusable(target, "it has no current-context, and no --context was given")
    if (context := merged["context"].get(name)) is None:
        raise unusable(target, f"it has no context {name}")
    cluster = merged["cluster"].get(str(context.get("cluster")), {})
    if not cluster.get("server"):
        raise unusable(target, f"the context {name} leads to no server")
    user = merged["user"].get(str(context.get("user")), {})
    namespace = str(context.get("namespace", "default"))
    return KubeContext(name, namespace, cluster, user, str(context.get("cluster")))


def _merge(merged: Json, path: Path) -> None:
    """Adds one file. The first file to set the current context, or to use a name, wins."""
    config = next(yaml.load_all(read_text(path, _MAX_FILE), yaml.CSafeLoader), None) or {}
    current = str(config.get("current-context") or "")
    merged["current-context"] = merged["current-context"] or current
    for kind in ("context", "cluster", "user"):
        entries: Json = {}
        for entry in config.get(f"{kind}s") or ():
            if (name := str(entry["name"])) in entries:
                raise ValueError(f"it has two {kind}s named {name}")
            entries[name] = _resolved(entry.get(kind) or {}, path.absolute().parent)
        merged[kind] = entries | merged[kind]


def _resolved(entry: Json, folder: Path) -> Json:
    """The entry without its empty fields, and with paths that start at its file's folder."""
    entry = {field: value for field, value in entry.items() if value}
    entry |= {field: str(folder / entry[field]) for field in _PATH_FIELDS if field in entry}
    if os.sep in (command := entry.get("exec", {}).get("command", "")):
        entry["exec"] = {**entry["exec"], "command": str(folder / command)}
    return entry
