"""Keeps the standing XIDs of this boot up to date from the kernel log and the driver."""

from nodeward_agent.hosts.host import Host, UnreadableError
from nodeward_agent.probes.gpu.nvidia import xid
from nodeward_agent.probes.gpu.survey import GpuSurvey, Logged
from nodeward_agent.probes.kernel_log.reader import KernelLog


class XidWatch:
    def __init__(self, host: Host, xids: xid.Xids, read_to: int) -> None:
        self.xids = xids
        self.read_to = read_to
        self._log = KernelLog(host)
        self._rejoin = xid.Rejoiner()
        self._awaiting_reset: set[str] = set()

    def poll(self) -> Logged:
        try:
            records = self._log.read()
        except UnreadableError as error:
            return Logged(self.xids, problem=str(error))
        if fresh := [record for record in records or () if record[0] > self.read_to]:
            self.xids = xid.after(self.xids, (self._rejoin(text) for _, text in fresh))
            self.read_to = fresh[-1][0]
        return Logged(self.xids, available=records is not None)

    def notice_resets(self, survey: GpuSurvey) -> None:
        """A GPU for which the driver demanded a reset, and no longer does, has had one."""
        for device in survey.answering:
            if device.recovery:
                self._awaiting_reset.add(device.address)
            elif device.recovery == "" and device.address in self._awaiting_reset:
                self._awaiting_reset.remove(device.address)
                self.xids = xid.after_reset(self.xids, device.address)

    def close(self) -> None:
        self._log.close()
