"""The chart with the oldest Helm, on the oldest Kubernetes that nodeward supports."""

from nodeward_cli.cluster.installation import OLDEST_KUBERNETES
from tests.cluster.helm_release import (
    adopt_upgrade_and_lose_the_release,
    bare_lab,
    install_upgrade_and_remove,
)
from tests.deploy.programs import HELM_3, succeeded

OLDEST = "{}.{}".format(*OLDEST_KUBERNETES)


def test_release_is_installed_upgraded_and_removed(tmp_path, monkeypatch):
    with bare_lab(OLDEST, tmp_path, monkeypatch) as lab:
        install_upgrade_and_remove(lab, HELM_3, stored_in="default", keep_labels=False)


def test_helm_adopts_an_install_and_no_pool_goes_with_the_release(tmp_path, monkeypatch):
    with bare_lab(OLDEST, tmp_path, monkeypatch) as lab:
        succeeded(lab.nodeward("install"))
        adopt_upgrade_and_lose_the_release(lab, HELM_3)
