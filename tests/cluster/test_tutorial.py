"""docs/tutorial.md, typed into one shell."""

import re

from tests.support.in_process import call
from tests.support.manual import Page

END = "--- the block ends"


def test_the_tutorial_goes_from_a_first_pool_to_a_repaired_node(tmp_path, request):
    request.addfinalizer(lambda: call("sandbox", "down", f"--dir={tmp_path}/sandbox"))
    page = Page("tutorial.md", tmp_path, KUBECACHEDIR=str(tmp_path / "cache"))
    assert page.blocks.pop(0).startswith("scripts/bootstrap")  # scripts/test has done that
    page.blocks = [f"echo '{END}'\n".join(page.blocks)]

    reports, plan, applied, _, broken, repaired, story, _ = page.run().split(END)

    assert re.search(r"^gpu-1 +4 ", reports, re.M)
    assert plan.strip().startswith("5 nodes would change.")
    assert re.search(r"^gpu +5 +5 +5 .* Ready$", applied, re.M)
    assert re.search(r"What is wrong\n  gpu.health fails \(FatalXid\)", broken)
    assert re.search(r"default/train +Would finish", broken)
    assert re.search(r"^gpu +5 +5 +5 .* Ready$", repaired, re.M)
    assert re.search(r"^train +1/1 +Running", story, re.M)
    assert "ResetGPU" in story
