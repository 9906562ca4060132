"""What `explain` prints for a person: the verdict first, and the evidence after it."""

import re

from nodeward_api.checks import Status
from nodeward_api.status import Reason
from nodeward_api.units import parse_time
from nodeward_cli.commands.explain.account import NodeExplanation
from nodeward_cli.commands.explain.ownership import OwnedMark
from nodeward_cli.commands.explain.pools import NOT_MEMBER
from nodeward_cli.terminal.output import print_heading, print_line, print_table, some_of
from nodeward_operator.policy import Fate, as_text

_IN = "  "
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")


def print_explanation(account: NodeExplanation, now: float) -> None:
    _print_verdict(account, now)
    _print_situation(account)
    _print_evidence(account)


def _print_verdict(account: NodeExplanation, now: float) -> None:
    report = account.report
    age = f"last report {_distance(parse_time(report.written), now)}" if report.written else ""
    print_line(
        f"Node {account.node}: {'; '.join(filter(None, (account.phase, age, report.problem)))}"
    )

    verdict = account.verdict
    if verdict.problems:
        print_heading("What is wrong")
        print_table([], ([each] for each in verdict.problems), _IN)
    print_heading("What happens next")
    for line in account.next or ("nothing, until the node or a pool changes",):
        print_line(_TIME.sub(lambda m: f"{m[0]} ({_distance(parse_time(m[0]), now)})", line), _IN)

    for what, why in account.unread.items():
        print_line(f"not taken into account: the {what} ({why})", _IN)
    if verdict.fix or verdict.command:
        print_heading("What you can do")
        print_table([], ([each] for each in (verdict.fix, verdict.command) if each), _IN)


def _print_situation(account: NodeExplanation) -> None:
    print_heading("Pools")
    rows = []
    for place in sorted(account.pools, key=lambda place: place.state == NOT_MEMBER):
        name = f"{place.pool} (Preview)" if place.mode == "Preview" else place.pool
        rows.append([name, place.state, place.why])
        rows += [["", "", f"problem: {problem}"] for problem in place.problems]
    if rows:
        print_table(["POOL", "STATE", "WHY"], rows, _IN)
    else:
        print_line('There are none; "nodeward suggest" writes some.', _IN)

    if repair := account.repair:
        print_heading("Repair")
        row = [repair.remedy or "-", repair.phase, ", ".join(repair.tried) or "-", repair.message]
        print_table(["REMEDY", "PHASE", "TRIED", "MESSAGE"], [row], _IN)
        print_table([], ([f"before: {each}"] for each in repair.outcomes), _IN)
    if any(each.fate is not Fate.STAYS or each.why for each in account.pods):
        print_heading("Pods")
        print_table(["POD", "FATE", "WHY"], ((p.pod, p.in_words, p.why) for p in account.pods), _IN)
    if account.waivers:
        print_heading("Waivers")
        waivers = (
            [each.waived, each.until, f"pool {each.pool}" if each.pool else "node", each.reason]
            for each in account.waivers
        )
        print_table(["WAIVED", "UNTIL", "ON", "REASON"], waivers, _IN)
    if account.mistakes:
        print_heading("Mistakes")
        print_table([], ([each] for each in account.mistakes), _IN)


def _print_evidence(account: NodeExplanation) -> None:
    _print_checks(account)
    _print_marks("Taints", "TAINT", account.taints)
    _print_marks("Labels", "LABEL", account.labels)
    _print_hardware(account)
    if account.tests:
        print_heading("Tests")
        tests = (
            [
                t.ended,
                t.template,
                t.result,
                "-" if t.score is None else f"{t.score:g}",
                t.change or "-",
            ]
            for t in account.tests
        )
        print_table(["ENDED", "TEMPLATE", "RESULT", "SCORE", "AGAINST THE FIRST"], tests, _IN)
    if account.incidents:
        print_heading("Incidents")
        incidents = (
            [each.started, each.ended or "-", each.phase, each.evicted, each.reason]
            for each in account.incidents
        )
        print_table(["STARTED", "ENDED", "PHASE", "EVICTED", "REASON"], incidents, _IN)
    if account.history:
        print_heading("History")
        print_table([], ([each.time, each.reason, each.message] for each in account.history), _IN)


def _print_checks(account: NodeExplanation) -> None:
    rows = []
    for check in account.checks:
        status = Reason.WAIVED if check.reason == Reason.WAIVED else check.status
        message = f"{check.reason}: {check.message}" if status is Status.FAIL else check.message
        rows.append([check.name, status, message])
        rows += [["", "", f"kernel: {line}"] for line in check.kernel_lines]
        if check.hint and check.status in (Status.FAIL, Status.UNKNOWN):
            rows.append(["", "", f"fix: {check.hint}"])
    if rows:
        print_heading("Checks, as last reported" if account.report.problem else "Checks")
        print_table(["CHECK", "STATUS", "MESSAGE"], rows, _IN)


def _print_marks(title: str, column: str, marks: tuple[OwnedMark, ...]) -> None:
    def owner(mark: OwnedMark) -> str:
        return f"pool {', '.join(mark.pools)}" if mark.pools else mark.owner or "someone else"

    if marks:
        print_heading(title)
        rows = ([m.mark if m.present else f"({m.mark})", owner(m), m.note] for m in marks)
        print_table([column, "OWNER", "NOTE" if any(m.note for m in marks) else ""], rows, _IN)


def _print_hardware(account: NodeExplanation) -> None:
    if account.gpus:
        print_heading("GPUs")
        gpus = (
            [
                gpu.address,
                gpu.product or gpu.vendor or "-",
                gpu.memory or "-",
                gpu.serial or "-",
                some_of(gpu.pods or ()) or "-",
                gpu.problem or "-",
            ]
            for gpu in account.gpus
        )
        print_table(["ADDRESS", "PRODUCT", "MEMORY", "SERIAL", "PODS", "PROBLEM"], gpus, _IN)
    if account.facts:
        print_heading("Facts")
        facts = (
            [
                name,
                (some_of(value, 8) if isinstance(value, tuple) else as_text(value))
                + (f" (from {stated})" if (stated := account.stated_facts.get(name)) else ""),
            ]
            for name, value in account.facts.items()
        )
        print_table([], facts, _IN)


def _distance(moment: float, now: float) -> str:
    """The time from now as `in 2m5s` or `1h0m ago`."""
    minutes, seconds = divmod(round(abs(moment - now)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        text = f"{days}d{hours}h"
    elif hours:
        text = f"{hours}h{minutes}m"
    else:
        text = f"{minutes}m{seconds}s" if minutes else f"{seconds}s"
    return f"in {text}" if moment > now else f"{text} ago"
