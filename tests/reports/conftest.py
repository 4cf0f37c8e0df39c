import shutil

import pytest

from tests.reports.browser import launch


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("there is no chromium on PATH")
    with launch(program, tmp_path_factory.mktemp("profile")) as running:
        yield running
