"""The agent's model of containerd's config, against `config dump` on many random configs."""

import pytest

from tests.agent.containerd_dump import differences, random_files
from tests.support.debian import CONTAINERD_SUITES, containerd_program


@pytest.mark.parametrize("first_seed", range(0, 1000, 250))
@pytest.mark.parametrize("series", CONTAINERD_SUITES)
def test_random_files_mean_what_the_real_containerd_makes_of_them(tmp_path, series, first_seed):
    program = containerd_program(series)
    for seed in range(first_seed, first_seed + 250):
        files = random_files(seed)

        assert differences(program, tmp_path / str(seed), files) == {}, (seed, files)
