"""When a node's episode begins and ends. Each is one NodeIncident."""

from collections.abc import Mapping
from typing import NamedTuple

from nodeward_api.record import Entry, Record
from nodeward_operator.policy import events
from nodeward_operator.policy.burn_in import is_untested
from nodeward_operator.policy.lifecycle.state import Lifecycle


class Episode(NamedTuple):
    began: int = 0
    planned: bool = False


def is_worked_on(record: Record) -> bool:
    repair = record.repair
    return bool(record.retired or (repair and (repair.slot or repair.request or repair.tried)))


def next_episode(life: Lifecycle, entries: Mapping[str, Entry]) -> Episode:
    """The end of one is an event. A fault that outlasts a person's work begins its own."""
    record, old = life.record, life.evidence.node.record
    closed = life.closed or bool(record.closed_gpus)
    current, now = Episode(record.episode, record.planned), int(life.now)
    if closed:
        troubled = any(entry.state.troubled for entry in entries.values())
        failed_test = record.burn_in is not None and record.burn_in.state.failed
        down = any(member.down for member in life.pools.members.values())
        broken = failed_test or down or (troubled and bool(record.faults))
        by_hand = _is_a_persons_work(life, entries)
        if not current.began and (broken or by_hand or is_worked_on(record)):
            return Episode(now, planned=by_hand and not broken)
        if current.planned and not by_hand and (life.tracked.failures or failed_test):
            return Episode(max(now, current.began + 1))
        untested = is_untested(record.burn_in)
        if broken or by_hand or troubled or record.faults or untested:
            return current
        if is_worked_on(record) or life.keeps_its_cordon:
            return current
    opens = not closed and isinstance(old, Record) and not old.in_service
    still_failing = tuple(life.tracked.dropped) if opens else ()
    if record.episode or still_failing:
        life.news.append(events.Reopened(still_failing))
    return Episode()


def _is_a_persons_work(life: Lifecycle, entries: Mapping[str, Entry]) -> bool:
    record, repair = life.record, life.record.repair
    new_cards = any(isinstance(each, events.GpusChanged) for each in life.news)
    hit = any(fault.lasted for fault in record.faults.values())  # while it waited for its jobs
    repaired = repair and repair.manual and (repair.tried or (is_worked_on(record) and not hit))
    return bool((life.held and entries) or record.retired_by_hand or repaired or new_cards)
