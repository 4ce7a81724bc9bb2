import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of measured data, which is not part of the repository."""
    folder = Path(os.environ.get("RTID_DATA", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("no measured data: set RTID_DATA to the folder that holds data/ and files/")
    return folder


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI allows no skipped test: {report.longrepr}"
    return report
