"""Writes the CRDs' YAML, and the manual's tables of fields. Run it in a checkout."""

from pathlib import Path

import yaml

from nodeward_api.schema.nodeincident import nodeincident_crd
from nodeward_api.schema.nodepool import nodepool_crd
from nodeward_api.schema.nodereport import nodereport_crd
from nodeward_api.schema.reference import MARKER, reference


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def crd_files() -> dict[Path, str]:
    folder = Path(__file__).parents[2]
    header = "# Made by `scripts/generate`. Edit the code there, not this file.\n"
    return {
        folder / f"{crd['spec']['names']['plural']}.yaml": header
        + yaml.dump(crd, Dumper=_Dumper, sort_keys=False, width=100)
        for crd in (nodepool_crd(), nodereport_crd(), nodeincident_crd())
    }


def generated_files() -> dict[Path, str]:
    page = Path(__file__).parents[3] / "docs" / "nodepool.md"
    return {**crd_files(), page: page.read_text().partition(MARKER)[0] + reference()}


if __name__ == "__main__":
    for path, content in generated_files().items():
        path.write_text(content)
