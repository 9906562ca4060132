"""The agent as a service: it probes, follows the kernel log, and keeps its report in place."""

import asyncio
import logging
import signal
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn

from tenacity import RetryCallState, retry_if_exception_type

from nodeward_agent.probes.runs import new_run
from nodeward_agent.service.cadence import Written, is_due, with_failing_runs
from nodeward_agent.service.footprint import collect_garbage
from nodeward_agent.service.prober import Prober
from nodeward_agent.service.publisher import Publisher
from nodeward_api.checks import Check, Status
from nodeward_api.connection import Target, connect
from nodeward_api.errors import NodewardError
from nodeward_api.report import Report
from nodeward_api.retry import retrying

if TYPE_CHECKING:
    from nodeward_agent.service.monitoring import Monitor

USER_AGENT = "nodeward-agent"
_GLANCE = 0.5  # often enough for a fatal XID to be in the report within a second

_log = logging.getLogger(__name__)


async def report_once(target: Target, node: str, prober: Prober) -> Report:
    async with connect(target, agent=USER_AGENT) as cluster:
        report = await _in_thread(prober.settle)
        await retrying(attempts=3)(Publisher(cluster, node).publish, report)
        return report


async def serve(
    target: Target, node: str, prober: Prober, interval: float, monitor: "Monitor | None" = None
) -> None:
    """Until SIGTERM or SIGINT."""
    async with connect(target, agent=USER_AGENT) as cluster:
        agent = _Agent(Publisher(cluster, node), prober, interval, monitor)
        service = asyncio.create_task(agent.run())
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, service.cancel)
        _log.info("reporting on %s, with a probe every %g s", node, interval)
        with suppress(asyncio.CancelledError):
            await service


class _Agent:
    """Four tasks, so that neither a hung driver nor an API outage holds up the other."""

    def __init__(
        self, publisher: Publisher, prober: Prober, interval: float, monitor: "Monitor | None"
    ) -> None:
        self._publisher = publisher
        self._prober = prober
        self._interval = interval
        self._monitor = monitor
        self._report = Report()
        self._probes = 0
        self._run = ""
        self._written: Written | None = None
        self._lost = False
        self._news = asyncio.Event()
        self._complaints: dict[str, str] = {}

    async def run(self) -> None:
        await self._probe()
        async with asyncio.TaskGroup() as tasks:
            for job in (
                self._keep_probing,
                self._keep_glancing,
                self._keep_writing,
                self._keep_watching,
            ):
                tasks.create_task(job())

    async def _probe(self) -> None:
        began = time.monotonic()
        await _in_thread(self._prober.probe)
        self._probes += 1
        self._run = new_run()
        if self._monitor:
            self._monitor.probed(time.monotonic() - began)
        self._take(self._prober.read_kernel_log())
        collect_garbage(first_time=self._probes == 1)

    def _take(self, report: Report) -> None:
        for check in report.checks:
            before = self._report.check(check.name)
            quiet = before is None and check.status in (Status.PASS, Status.SKIPPED)
            if not quiet and (before is None or before.reason != check.reason):
                _log_verdict(check)
        self._report = report
        if self._monitor:
            self._monitor.judged(report)
        self._news.set()

    async def _keep_probing(self) -> NoReturn:
        while True:
            await asyncio.sleep(self._interval)
            await self._probe()

    async def _keep_glancing(self) -> NoReturn:
        while True:
            await asyncio.sleep(_GLANCE)
            if (report := self._prober.read_kernel_log()) is not self._report:
                self._take(report)

    async def _keep_writing(self) -> NoReturn:
        while True:
            await self._news.wait()
            self._news.clear()
            if self._lost or is_due(
                self._written, self._report, probe=self._probes, now=time.monotonic()
            ):
                await self._persist("write the report", self._write)

    async def _write(self) -> None:
        """Each attempt takes the newest report."""
        self._lost = False
        attempt = Written(self._report, self._probes, time.monotonic())
        try:
            await self._publisher.publish(with_failing_runs(attempt.report, self._run))
            self._written = attempt
        finally:
            if self._monitor:
                self._monitor.wrote(ok=self._written is attempt)

    async def _keep_watching(self) -> NoReturn:
        while self._written is None:
            await asyncio.sleep(_GLANCE)
        while True:
            await self._persist("watch the report", self._watch)
            await asyncio.sleep(1)  # a proxy may end every watch at once

    async def _watch(self) -> None:
        async for _ in self._publisher.losses():
            self._lost = True
            self._news.set()

    async def _persist(self, what: str, call: Callable[[], Awaitable[None]]) -> None:
        """Also through errors that only an admin can cure, each of which is logged once."""

        def complain(state: RetryCallState) -> None:
            error = str(state.outcome and state.outcome.exception())
            if self._complaints.get(what) != error:
                self._complaints[what] = error
                _log.warning("cannot %s, and will keep trying: %s", what, error)

        policy = retrying(attempts=None)
        await policy.copy(retry=retry_if_exception_type(NodewardError), before_sleep=complain)(call)
        if self._complaints.pop(what, None):
            _log.info("can %s again", what)


def _log_verdict(check: Check) -> None:
    level = logging.WARNING if check.status is Status.FAIL else logging.INFO
    fields = {"check": check.name, "status": check.status, "reason": check.reason}
    extra = {"fields": {**fields, "hint": check.hint} if check.hint else fields}
    _log.log(level, "%s: %s: %s", check.name, check.status, check.message, extra=extra)


async def _in_thread(work: Callable[[], Report]) -> Report:
    """Not asyncio's own thread pool, which would make SIGTERM wait for a hung driver."""
    future: Future[Report] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)
