"""The agent's model of containerd's config, against the real program's `config dump`."""

import pytest

from tests.agent.containerd_dump import differences, random_files
from tests.agent.rig import TABLES, handler, with_nvidia
from tests.support.debian import CONTAINERD_SUITES, containerd_program


@pytest.fixture(params=["installed", *CONTAINERD_SUITES])
def program(request):
    return "containerd" if request.param == "installed" else containerd_program(request.param)


@pytest.mark.parametrize(
    "files",
    [
        {"c": f"version = 2\n{with_nvidia(2)}"},
        {"c": with_nvidia(1)},
        {"c": with_nvidia(2)},
        {"c": f"\ufeffversion = 2\r\n{with_nvidia(2)}".replace('"', "'")},
        {"c": f'version = 2\nimports = ["a"]\n{with_nvidia(2)}', "a": f"[{TABLES[2]}.registry]\n"},
        {"c": f'version = 2\nimports = ["a"]\n{with_nvidia(2)}', "a": "oom_score = 1\n"},
        {"c": 'imports = ["a"]\n', "a": f"version = 2\n{with_nvidia(2)}"},
        {"c": 'version = 2\nimports = ["a"]\n', "a": f'imports = ["c", "a"]\n{with_nvidia(2)}'},
        {
            "c": 'version = 2\nimports = ["a", "b"]\n',
            "a": 'imports = ["d"]\n',
            "b": with_nvidia(2),
            "d": handler(2, "runc", ""),
        },
        {"c": 'version = 2\nimports = ["gone"]\n'},
        {"c": f"version = 2\n{with_nvidia(1)}"},
        {"c": "version = 2\nversion = 2\n"},
        {"c": f"Version = 2\n{with_nvidia(2)}"},
        {"c": f"VERSION = 2\n{with_nvidia(2)}".replace("runtime_type", "Runtime_Type")},
        {"c": f"version = 2\n{with_nvidia(2)}".replace(".options", ".Options")},
        {"c": f"version = 2\ndisabled_plugins = [1]\n{with_nvidia(2)}"},
        {"c": f"version = 2\n[plugins.opt]\n{with_nvidia(2)}"},
        {"c": f"version = 2\n{handler(2)}{handler(3, 'runc', '')}"},
    ],
)
def test_files_mean_what_the_real_containerd_makes_of_them(tmp_path, program, files):
    assert differences(program, tmp_path, files) == {}


@pytest.mark.parametrize("series", CONTAINERD_SUITES)
def test_random_files_mean_what_the_real_containerd_makes_of_them(tmp_path, series):
    for seed in range(15):
        files = random_files(seed)

        assert differences(containerd_program(series), tmp_path / str(seed), files) == {}, files
