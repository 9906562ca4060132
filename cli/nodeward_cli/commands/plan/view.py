"""A plan as tables, for the terminal and the dashboard. Nodes with the same fate share a row."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from nodeward_cli.commands.plan.changes import Marks, NodeNote, Plan
from nodeward_cli.forecast.fleet import BY_DAEMON_SET, PodEviction, When
from nodeward_cli.scheduling.node_rules import CORDON_TAINT
from nodeward_cli.terminal.output import count_of, print_heading, print_line, print_table, some_of
from nodeward_operator.policy import Fate

_MOST_ROWS = 20
_WIDEST = 40
_WHEN = {When.NOW: "now", When.LATER: "if it keeps failing", When.IF_ACCEPTED: "if you accept"}
_HOW = {
    Fate.EVICTED: "pool {} taints its node NoExecute",
    Fate.DRAINED: "pool {} drains its node",
    Fate.BLOCKED: "pool {} evicts it once that is allowed",
    Fate.DELETED: "pool {} deletes it at onDrift.deadline",
}
_ANYWAY = "; this happens without the change too"

Row = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class PlanTable:
    title: str
    header: Row
    rows: tuple[Row, ...]
    names: tuple[Row, ...] = ()  # all the nodes or pods of each row, where rows are shared
    shown: int = _MOST_ROWS  # the rows after these are shown only on request


def sections(plan: Plan, *, everything: bool = False) -> list[PlanTable]:
    def section(title: str, header: Row, entries: Iterable[tuple[str, Row]]) -> PlanTable:
        """Makes a table from names, each with its cells. A cell may have several lines."""
        if everything:
            rows = tuple((name, *cells) for name, cells in entries)
            return PlanTable(title, header, rows, shown=len(rows))
        groups: dict[Row, list[str]] = defaultdict(list)
        for name, cells in entries:
            groups[cells].append(name)
        largest_first = sorted(groups, key=lambda cells: -len(groups[cells]))
        return PlanTable(
            title,
            header,
            tuple((_a_few(sorted(groups[cells])), *cells) for cells in largest_first),
            tuple(tuple(sorted(groups[cells])) for cells in largest_first),
        )

    def remarks(title: str, column: str, found: Iterable[NodeNote]) -> PlanTable:
        return section(
            title, ("NODES", "POOL", column), ((r.node, (r.pool, r.message)) for r in found)
        )

    changes = (
        (each.node, ("\n".join((*_lines("+", each.gains), *_lines("-", each.loses))),))
        for each in plan.nodes
    )
    refused = (
        (each.node, (each.pool, each.state, "\n".join(filter(None, (each.message, each.outlook)))))
        for each in plan.refused
    )
    drifting = ((each.node, (each.pool, _WHEN[each.when], each.action)) for each in plan.drifting)
    stranded = (
        (each.pod, ("yes" if each.fits_elsewhere else "NO", "\n".join(each.obstacles)))
        for each in plan.stranded
    )
    found = (
        _pools(plan),
        section("Labels and taints", ("NODES", "CHANGE"), changes),
        section(
            "Nodes that reopen to new pods, though they still fail",
            ("NODES", "FAILING"),
            ((each.node, (", ".join(each.checks),)) for each in plan.reopened),
        ),
        section("Nodes that are not Ready", ("NODES", "POOL", "STATE", "WHY"), refused),
        section("Nodes that drift", ("NODES", "POOL", "WHEN", "ACTION"), drifting),
        section(
            "Nodes that are repaired",
            ("NODES", "POOL", "WHEN", "FIRST STEP"),
            ((each.node, (each.pool, _WHEN[each.when], each.remedy)) for each in plan.repairs),
        ),
        section("Pods that are evicted", ("PODS", "WHEN", "WHY"), map(_eviction, plan.evicted)),
        section(
            "Pods that finish first, while their node stays closed",
            ("PODS", "WHEN", "WHY"),
            ((e.pod, (_WHEN[e.when], e.why + _ANYWAY * e.anyway)) for e in plan.finishing),
        ),
        section(
            "Pods that lose a label that they select on, so a kubelet restart would kill them",
            ("PODS", "SELECTOR"),
            ((each.pod, ("\n".join(each.selectors),)) for each in plan.labels_lost),
        ),
        section(
            "Pods that keep running, but could not be scheduled there again",
            ("PODS", "FITS ELSEWHERE", "OBSTACLE"),
            stranded,
        ),
        section("DaemonSets", ("NODES", "DAEMONSET", "EFFECT"), _daemon_sets(plan)),
        remarks("Conflicts", "CONFLICT", plan.conflicts),
        remarks("Pools whose onDrift another pool overrides", "PROBLEM", plan.overridden),
        remarks("Repairs that are blocked", "PROBLEM", plan.repair_blocked),
        remarks("What mode: Enforce would change", "CHANGE", plan.if_enforced),
    )
    return [each for each in found if each.rows]


def _a_few(names: list[str]) -> str:
    text = some_of(names, 2)
    if len(text) > _WIDEST and len(names) > 1:
        return f"{names[0]} and {len(names) - 1:,} more"
    return text


def _pools(plan: Plan) -> PlanTable:
    header = ("POOL", "ACTION", "NODES", "READY", "PENDING", "REFUSED", "SUSPECT", "DRIFTED")
    rows = tuple(
        (
            each.name,
            each.action,
            str(each.nodes)
            if each.nodes == each.nodes_before
            else f"{each.nodes_before} -> {each.nodes}",
            *map(str, (each.ready, each.pending, each.refused, each.suspect, each.drifted)),
        )
        for each in plan.pools
    )
    return PlanTable("Pools", header, rows, shown=len(rows))


def _lines(sign: str, marks: Marks) -> Iterator[str]:
    yield from (f"{sign} label {key}={value}" for key, value in marks.labels.items())
    for taint in marks.taints:
        yield f"{sign} cordon" if taint == str(CORDON_TAINT) else f"{sign} taint {taint}"


def _eviction(each: PodEviction) -> tuple[str, Row]:
    if each.by == BY_DAEMON_SET:
        how = f"DaemonSet {each.cause} no longer selects its node"
    else:
        how = f"{_HOW[each.fate].format(each.cause)}: {each.why}"
    return each.pod, (_WHEN[each.when], how + _ANYWAY * each.anyway)


def _daemon_sets(plan: Plan) -> Iterator[tuple[str, Row]]:
    for each in plan.daemon_sets:
        locked = f"is locked out by {', '.join(each.taints)}; no pod starts or is replaced"
        for nodes, effect in (
            (each.loses_pods, "loses its pod"),
            (each.locked_out, locked),
            (each.gains_pods, "starts a pod"),
        ):
            yield from ((node, (each.daemon_set, effect)) for node in nodes)


def headline(plan: Plan) -> str:
    evicted = [each.when for each in plan.evicted if not each.anyway]
    counts = {
        "{} would change": (len(plan.nodes), "node"),
        "{} reopened while failing": (len(plan.reopened), "node"),
        "{} newly not Ready": (len({e.node for e in plan.refused if not e.anyway}), "node"),
        "{} left without the dedicated taint": (len(plan.unguarded), "node"),
        "{} repaired or retired": (len(plan.repairs), "node"),
        "{} evicted": (len(evicted) - evicted.count(When.IF_ACCEPTED), "pod"),
        "{} evicted if you accept": (evicted.count(When.IF_ACCEPTED), "pod"),
        "{} left to finish": (sum(not each.anyway for each in plan.finishing), "pod"),
        "{} killed by a kubelet restart": (len(plan.labels_lost), "pod"),
        "{} unable to return": (sum(not each.fits_elsewhere for each in plan.stranded), "pod"),
        "{} hurt": (sum(bool(e.loses_pods or e.locked_out) for e in plan.daemon_sets), "DaemonSet"),
        "{} newly in conflict": (len({e.node for e in plan.conflicts if not e.anyway}), "node"),
        "{} with an overridden onDrift": (
            len({e.node for e in plan.overridden if not e.anyway}),
            "node",
        ),
    }
    parts = [text.format(count_of(*amount)) for text, amount in counts.items() if amount[0]]
    return "; ".join(parts if plan.nodes else ["No label or taint would change", *parts]) + "."


def print_plan(plan: Plan, *, everything: bool) -> None:
    print_line(f"{headline(plan)} Nothing was written.")
    for section in sections(plan, everything=everything):
        print_heading(section.title)
        rows: list[Row] = []
        for *cells, last in section.rows[: section.shown]:
            first, *more = last.split("\n")
            rows += [(*cells, first), *((*[""] * len(cells), line) for line in more)]
        print_table(section.header, rows, "  ")
        if (left_out := len(section.rows) - section.shown) > 0:
            print_line(f"and {count_of(left_out, 'more row')}; pass --all", "  ")
    if plan.notes:
        print_heading("Notes")
    for note in plan.notes:
        print_line(note, "  ")
