"""An answer as tables, or as data."""

from collections.abc import Iterable, Iterator, Sequence

from nodeward_cli.commands.why.answer import NEVER_MODELLED, Answer
from nodeward_cli.scheduling.explanation import Explanation
from nodeward_cli.scheduling.obstacle import BY_LABEL
from nodeward_cli.terminal.output import count_of, print_heading, print_line, print_table

_MOST_ROWS = 20
_INDENT = "  "


def answer_data(answer: Answer) -> dict[str, object]:
    explanation, pod = answer.explanation, answer.explanation.pod
    return {
        "namespace": pod.namespace,
        "name": pod.name,
        "phase": answer.history.phase,
        "node": pod.node or None,
        "bypassedScheduler": answer.history.bypassed,
        "gates": pod.gates,
        "fits": answer.fits,
        "missingClaims": answer.missing_claims,
        "missingObjects": [{"kind": kind, "name": name} for kind, name in answer.missing],
        "heldBack": answer.held_back or None,
        "causes": explanation.causes,
        "hints": explanation.hints,
        "notes": answer.notes,
        "obstacles": explanation.tallies,
        "ranking": [
            {
                "node": each.node,
                "score": each.score,
                "nodeWeight": each.node_weight,
                "podWeight": each.pod_weight,
                "softTaints": list(map(str, each.soft_taints)),
            }
            for each in explanation.fitting
        ],
        "nodes": [
            {
                "name": name,
                "fits": not found,
                "obstacles": [{"kind": o.kind, "rule": o.rule, "found": o.found} for o in found],
            }
            for name, found in explanation.obstacles.items()
        ],
        "schedulerCounts": dict(explanation.scheduler_counts.most_common()),
        "schedulerMessage": answer.history.scheduler_message,
        "notModelled": {"thisPod": explanation.unmodelled, "always": NEVER_MODELLED},
    }


def print_answer(answer: Answer, *, all_nodes: bool) -> None:
    explanation, most = answer.explanation, None if all_nodes else _MOST_ROWS
    print_line(answer.headline)
    _print_list("Causes", [cause.message for cause in explanation.causes])
    _print_list("Hints", explanation.hints)
    _print_list("Notes", answer.notes)
    if explanation.tallies:
        print_heading("Obstacles")
        rows = ((each.nodes, each.alone, each.rule) for each in explanation.tallies[:most])
        print_table(["NODES", "ONLY THIS", "OBSTACLE"], rows, _INDENT)
        _print_rest(len(explanation.tallies), most, "obstacle")
        _print_barred(explanation, most)
    if answer.fits:
        _print_ranking(explanation, most)
    _print_list("The scheduler said", filter(None, [answer.history.scheduler_message]))
    applying = [f"This pod also depends on {each}" for each in explanation.unmodelled]
    _print_list("Not modelled", [*applying, f"For any pod: {'; '.join(NEVER_MODELLED)}"])


def _print_list(heading: str, lines: Iterable[str]) -> None:
    if rows := [(line,) for line in lines]:
        print_heading(heading)
        print_table([], rows, f"{_INDENT}- ")


def _print_rest(count: int, most: int | None, noun: str) -> None:
    if most is not None and count > most:
        print_line(f"and {count_of(count - most, f'more {noun}')}; --all shows them", _INDENT)


def _print_barred(explanation: Explanation, most: int | None) -> None:
    barred = [(name, found) for name, found in explanation.obstacles.items() if found]
    # The nodes that it asks for come first, however much else is wrong with them.
    barred.sort(key=lambda each: (any(o.kind in BY_LABEL for o in each[1]), len(each[1])))

    def rows() -> Iterator[Sequence[object]]:
        for name, found in barred[:most]:
            yield from (("" if index else name, each) for index, each in enumerate(found))

    print_heading("Nodes that it does not fit, the nearest first")
    print_table(["NODE", "OBSTACLE"], rows(), _INDENT)
    _print_rest(len(barred), most, "node")


def _print_ranking(explanation: Explanation, most: int | None) -> None:
    print_heading("Nodes that it fits, the most preferred first")
    rows = (
        (r.node, r.score, r.node_weight, r.pod_weight, ", ".join(map(str, r.soft_taints)) or "-")
        for r in explanation.fitting[:most]
    )
    print_table(["NODE", "SCORE", "NODE WEIGHT", "POD WEIGHT", "SOFT TAINTS"], rows, _INDENT)
    _print_rest(len(explanation.fitting), most, "node")
