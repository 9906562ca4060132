"""Keeps the events that still count in this boot up to date from the kernel's messages."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from nodeward_agent.hosts.host import MAX_FILE, Host, UnreadableError, value_of
from nodeward_agent.probes.kernel_log.events import (
    Cleared,
    EventKind,
    LogChange,
    LoggedEvent,
    LogSummary,
    MessageParser,
)
from nodeward_agent.probes.kernel_log.reader import KernelMessage
from nodeward_api.report import MAX_KERNEL_LINES, MAX_TEXT

MessageSource = Callable[[], list[KernelMessage] | None]


class LogWatch:
    """`events` and `read_to` carry on from where an earlier agent of this boot stopped."""

    def __init__(
        self,
        source: MessageSource,
        parsers: Sequence[MessageParser],
        booted_at: int | None,
        events: Iterable[LoggedEvent] = (),
        read_to: int = -1,
    ) -> None:
        self.read_to = read_to
        self._source = source
        self._parsers = parsers
        self._events = {_key(event): event for event in events}
        self._status = LogSummary(booted_at=booted_at)

    @property
    def summary(self) -> LogSummary:
        return replace(self._status, events=tuple(self._events.values()))

    def read(self) -> LogSummary:
        """Takes in the messages that are new."""
        try:
            messages = self._source()
        except UnreadableError as error:
            self._status = replace(self._status, available=False, problem=str(error))
            return self.summary
        self._status = replace(self._status, available=messages is not None, problem="")
        for message in messages or ():
            if message.sequence > self.read_to:
                self.read_to = message.sequence
                for parse in self._parsers:
                    self.apply(parse(message.text), message.sequence, message)
        return self.summary

    def apply(
        self, changes: Iterable[LogChange], sequence: int, message: KernelMessage | None = None
    ) -> None:
        """Makes changes as of message number `sequence`: what was logged later is not cleared."""
        for change in changes:
            if isinstance(change, Cleared):
                self._events = {
                    key: event
                    for key, event in self._events.items()
                    if event.sequence > sequence or not _clears(change, event)
                }
            else:
                first = self._events.get(_key(change)) or _first_seen(change, message)
                self._events[_key(change)] = replace(
                    first,
                    sequence=max(first.sequence, sequence),
                    last_at=message.seconds if message else first.last_at,
                )


def boot_time(host: Host) -> int | None:
    found = re.search(r"^btime ([0-9]{1,10})$", value_of(host, "/proc/stat", MAX_FILE), re.M)
    return int(found[1]) if found else None


def _first_seen(event: LoggedEvent, message: KernelMessage | None) -> LoggedEvent:
    if message is None:
        return event
    lines = tuple(line[:MAX_TEXT] for line in message.text.splitlines()[:MAX_KERNEL_LINES])
    return replace(event, first_at=message.seconds, lines=lines)


def _key(event: LoggedEvent) -> tuple[EventKind, str, int]:
    return event.kind, event.device, event.number


def _clears(cleared: Cleared, event: LoggedEvent) -> bool:
    return event.kind in cleared.kinds and cleared.device in (None, event.device)
