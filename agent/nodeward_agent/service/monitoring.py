"""/metrics and /healthz. Imported only for `--listen`.

They are served by a thread of the standard library's server: aiohttp's would cost 2 MiB more, and
could not answer while the event loop is stuck.
"""

import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from socketserver import ThreadingTCPServer

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    MetricsHandler,
    ProcessCollector,
)
from prometheus_client.core import GaugeMetricFamily

from nodeward_api.errors import NodewardError
from nodeward_api.report import Report

_HOUR = 3600
_BUCKETS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


class Monitor:
    """The agent's metrics. It is stuck once no probe has ended for `longest_silence` seconds."""

    def __init__(self, longest_silence: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._longest_silence = longest_silence
        self._clock = clock
        self._probed_at = clock()
        self._report = Report()
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)
        self._durations = Histogram(
            "nodeward_agent_probe_duration_seconds",
            "How long one probe of the host took.",
            buckets=_BUCKETS,
            registry=self.registry,
        )
        writes = Counter(
            "nodeward_agent_report_writes",
            "Attempts to write the NodeReport.",
            ["result"],
            registry=self.registry,
        )
        self._writes = {True: writes.labels("ok"), False: writes.labels("error")}
        self._written_at = Gauge(
            "nodeward_agent_last_report_timestamp_seconds",
            "When the NodeReport was last written; 0 before the first time.",
            registry=self.registry,
        )

    @property
    def stuck(self) -> bool:
        return self._clock() - self._probed_at > self._longest_silence

    def probed(self, seconds: float) -> None:
        self._probed_at = self._clock()
        self._durations.observe(seconds)

    def judged(self, report: Report) -> None:
        self._report = report

    def wrote(self, *, ok: bool) -> None:
        self._writes[ok].inc()
        if ok:
            self._written_at.set_to_current_time()

    def collect(self) -> Iterator[GaugeMetricFamily]:
        """Lists the present report's verdicts, so that no earlier one lingers as a series."""
        family = GaugeMetricFamily(
            "nodeward_agent_check",
            "1 for the present verdict of each check.",
            labels=("check", "status", "reason"),
        )
        for check in self._report.checks:
            family.add_metric((check.name, check.status.value, check.reason), 1)
        yield family


class _Server(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, listener: socket.socket, monitor: Monitor) -> None:
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket, self.monitor = listener, monitor


class _Handler(MetricsHandler):
    server: _Server
    timeout = 10

    def handle(self) -> None:
        with suppress(OSError):  # a client that hangs up is not worth a traceback
            super().handle()

    def do_GET(self) -> None:  # noqa: N802
        path, monitor = self.path.partition("?")[0], self.server.monitor
        if path == "/metrics":
            self.registry = monitor.registry
            super().do_GET()
        elif path != "/healthz":
            self._answer(404, "there are only /metrics and /healthz")
        elif monitor.stuck:
            self._answer(503, "the probe loop is stuck")
        else:
            self._answer(200, "ok")

    def _answer(self, status: int, text: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/plain")
        self.end_headers()
        self.wfile.write(f"{text}\n".encode())


@contextmanager
def serve_monitor(monitor: Monitor, host: str, port: int) -> Iterator[None]:
    """Serves in a thread. An empty `host` means every address, of IPv6 too if the pod has it."""
    both = not host and socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if both or ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, dualstack_ipv6=both)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise NodewardError(
            f"cannot listen on {host}:{port} ({cause}); pass another --listen"
        ) from None
    with _Server(listener, monitor) as server:
        threading.Thread(target=server.serve_forever, args=(_HOUR,), daemon=True).start()
        try:
            yield
        finally:
            listener.shutdown(socket.SHUT_RDWR)  # wakes the thread, which does not poll
            server.shutdown()
