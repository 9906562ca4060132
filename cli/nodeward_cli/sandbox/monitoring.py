"""A Prometheus config that scrapes a sandbox, with the alerts that the chart ships."""

from collections.abc import Mapping
from pathlib import Path

import yaml

from nodeward_cli.cluster.manifests import DEPLOY


def write_prometheus_config(path: Path, operator: str, agents: Mapping[str, str]) -> None:
    """Takes the operator's address, and each agent's by its node."""
    targets = {
        "nodeward-operator": [{"targets": [operator]}],
        "nodeward-agent": [{"targets": [at], "labels": {"node": n}} for n, at in agents.items()],
    }
    config = {
        "global": {"scrape_interval": "15s", "evaluation_interval": "15s"},
        "rule_files": [str(DEPLOY / "chart" / "files" / "alerts.yaml")],
        "scrape_configs": [{"job_name": job, "static_configs": t} for job, t in targets.items()],
    }
    path.write_text(yaml.safe_dump(config))


def metrics_url(path: Path) -> str:
    """The operator's, by such a config."""
    operator = yaml.safe_load(path.read_bytes())["scrape_configs"][0]
    return f"http://{operator['static_configs'][0]['targets'][0]}/metrics"
