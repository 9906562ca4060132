"""What `nodeward probe` found on one host, and what the given pools would make of it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field

from nodeward_api.errors import NodewardError
from nodeward_api.pool import Pool
from nodeward_api.report import Report, report_to_json
from nodeward_operator.policy import Admission, admit_host


@dataclass(frozen=True, slots=True)
class HostResult:
    host: str  # empty for this machine
    report: Report | None
    error: str = ""
    admissions: Mapping[str, Admission] = field(default_factory=dict)

    @property
    def is_finding(self) -> bool:
        """With pools, the question is whether one of them would take the host."""
        if self.report is None:
            return True
        if not self.admissions:
            return self.report.failing
        members = [each for each in self.admissions.values() if each.state != "NotMember"]
        return not (members and all(each.admitted for each in members))

    def to_json(self) -> dict[str, object]:
        pools = [{"name": name, **asdict(each)} for name, each in self.admissions.items()]
        return {
            **({"host": self.host} if self.host else {}),
            **(report_to_json(self.report) if self.report else {"error": self.error}),
            **({"pools": pools} if pools else {}),
        }


def result_for(host: str, found: Report | NodewardError, pools: Sequence[Pool]) -> HostResult:
    if isinstance(found, NodewardError):
        return HostResult(host, None, str(found))
    return HostResult(
        host, found, admissions={pool.name: admit_host(pool, found) for pool in pools}
    )
