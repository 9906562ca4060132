"""Turns the Node record of 0.1.0 and 0.2.0, version 1, into today's. No other code knows that form.

The Node is not written for this: its record is stored anew with the next change.
"""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

from nodeward_api.checks import CHECKS, Status
from nodeward_api.pool import Spec
from nodeward_api.report import Report

_Json = dict[str, Any]

_SPEC = "spec:"  # in a proof: the hash of a spec that the node passed, until `passed_checks` runs
_UNCHANGED = ("node", "labels", "taints", "cordon", "upgrading", "upgradedAt", "episode")
_CLOSED = ("Suspect", "Drifted")


def from_version_1(old: _Json) -> _Json:
    entries: dict[str, _Json] = old.get("pools", {})
    kept = ("state", "since", "retain", "exclusive", "joined")
    new = {
        **{key: old[key] for key in (*_UNCHANGED, "attempts", "retired") if key in old},
        "version": 2,
        "since": max((entry["since"] for entry in entries.values()), default=0),
        "pools": {name: {k: e[k] for k in kept if k in e} for name, e in entries.items()},
        "proof": old.get("proof") or _proof(entries.values()),
        "faults": {key: _fault(old, key, run) for key, run in old.get("failing", {}).items()},
        "flaps": max((entry.get("failures", 0) for entry in entries.values()), default=0),
        "restarted": any(entry.get("restart") for entry in entries.values()),
        "drain": _drain(entries),
        "repair": old.get("repair") and _repair(old["repair"]),
        "burnIn": old.get("burnIn") and _burn_in(old["burnIn"]),
        "task": old.get("errand"),
    }
    return {**new, "phase": _phase(new)}


def _proof(entries: Iterable[_Json]) -> _Json:
    """0.1.0 kept proof in each pool's entry."""
    proven = [entry for entry in entries if entry.get("spec")]
    return {
        "passed": sorted({_SPEC + entry["spec"] for entry in proven}),
        "gpus": max((entry.get("gpus", 0) for entry in proven), default=0),
        "boot": max((entry.get("boot", "") for entry in proven), default=""),
    }


def _fault(old: _Json, key: str, run: str) -> _Json:
    """The timers were each pool's, and the next report gives the reason and the true harm."""
    failing = [entry for entry in old.get("pools", {}).values() if entry.get("fault")]
    timers = [entry["failingSince"] for entry in failing if "failingSince" in entry]
    return {
        "harm": "Risk" if failing and all(e.get("harmless") for e in failing) else "Starts",
        "run": run,
        "proven": bool(failing),
        "since": max(timers, default=None),
        "lasted": bool(timers) and any("action" in entry for entry in failing),
        # A lost GPU had no remedy, and an upgrade starts no repair.
        "repairable": key != "gpu.devices" or "repair" in old,
    }


def _drain(entries: dict[str, _Json]) -> _Json | None:
    slots = [name for name, entry in entries.items() if entry.get("slot")]
    for action in ("Evict", "Drain", "Quarantine"):
        for name, entry in entries.items():
            if entry.get("action") == action:
                since = entry.get("actionSince", 0)
                return {
                    "since": since,
                    "pool": name,
                    "noExecute": action == "Evict",
                    "slots": slots,
                }
    return {"since": 0, "slots": slots} if slots else None


def _repair(old: _Json) -> _Json:
    tried = [{"remedy": remedy, "result": "Succeeded"} for remedy in old.get("tried", ())]
    if tried and old.get("result") not in (None, "Withdrawn"):
        tried[-1] |= {"result": old["result"], "message": old.get("message", "")}
    kept = ("pool", "since", "boot", "remedy", "manual")
    new: _Json = {key: old[key] for key in kept if key in old}
    if old.get("slot"):
        new["slot"] = "Planned" if old.get("manual") else "Repair"
    if old["phase"] == "Pausing" or (old["phase"], old.get("remedy")) == ("Requested", "ResetGPU"):
        new["pausedSince"] = old["since"]
    if old["phase"] == "Requested" or (old.get("result") == "Withdrawn" and old.get("id")):
        # It names no fault, so no agent may begin it. One that has begun it still answers.
        withdrawn = old["remedy"] != "HandOff" or old["phase"] != "Requested"
        request = {"id": old["id"], "since": old["since"], "devices": old.get("devices", [])}
        new["request"] = request | {"withdrawn": withdrawn}
    return new | {"tried": tried}


def _burn_in(old: _Json) -> _Json:
    return old | {"state": "Slow"} if old["state"] == "Failed" and "score" in old else old


def _phase(new: _Json) -> str:
    states, repair = {entry["state"] for entry in new["pools"].values()}, new["repair"] or {}
    phases = {
        "Retired": new.get("retired"),
        "Repairing": repair.get("request") or repair.get("pausedSince"),
        "Testing": repair.get("tried") or (states and states <= {"Pending", "Refused"}),
        "Draining": new["drain"] or repair.get("slot"),
        "Closed": new["faults"] or not states.isdisjoint(_CLOSED),
    }
    return next((phase for phase, applies in phases.items() if applies), "InService")


def has_spec_hashes(passed: tuple[str, ...]) -> bool:
    return bool(passed) and passed[0].startswith(_SPEC)


def passed_checks(
    hashes: tuple[str, ...], specs: Iterable[Spec], report: Report | None
) -> tuple[str, ...]:
    """The checks behind 0.1.0's hashes, which only the pools can tell."""
    passed = {key for spec in specs if _SPEC + _hash(spec) in hashes for key in spec.proof_keys}
    if report:
        if report.facts.get("gpu.vendor") not in (None, "nvidia"):
            passed -= CHECKS.keys() - {"gpu.driver"}  # 0.1.0 skipped all others for such GPUs
        passed -= {check.name for check in report.checks if check.status is Status.SKIPPED}
    return tuple(sorted(passed))


def _hash(spec: Spec) -> str:
    require = sorted([r.fact, r.operator.value, *sorted(r.values)] for r in spec.require)
    text = json.dumps([sorted(spec.check_names), require])
    return hashlib.sha256(text.encode()).hexdigest()[:10]
