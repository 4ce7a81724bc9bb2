"""The commands and the code that the manual shows, run as written, and its links."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RUN = [
    "README.md",
    *(
        f"docs/{name}.md"
        for name in ("first-test", "learners", "python", "state-space", "test-signals", "urdf")
    ),
]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.mark.parametrize("page", RUN)
def test_a_page_runs(page, tmp_path):
    # The tests are themselves run by make, and the demo has a test of its own.
    shell = [block for block in blocks(page, "sh") if not block.startswith("make ")]
    prelude = f'set -e\nrtid() {{ "{sys.executable}" -m rtid_host "$@"; }}\n'
    commands = [["sh", "-c", prelude + block] for block in shell]
    commands += [[sys.executable, "-c", block] for block in blocks(page, "python")]
    assert commands
    shutil.copytree(ROOT / "docs/examples", tmp_path / "docs/examples")
    for command in commands:
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, env=os.environ)
        assert run.returncode == 0, run.stderr


def test_the_manuals_toml_is_understood(tmp_path):
    import rtid
    from rtid_host.config import rig

    (tmp_path / "fan.toml").write_text(*blocks("docs/physical-models.md", "toml"), "utf-8")
    assert (
        list(rtid.Identifier(tmp_path / "fan.toml", with_groups=["drag"]).result().parameters)[-1] == "drag"
    )
    (tmp_path / "rig.toml").write_text(*blocks("docs/commands.md", "toml"), "utf-8")
    assert rig.settings(rig.read(tmp_path / "rig.toml")).channels.units["yaw"] == "deg"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
