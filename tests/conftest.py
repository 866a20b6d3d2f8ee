import gc
import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from sayable._cli.main import cli as sayable_cli

pytest_plugins = ["tests.tiny_models"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Workers of pytest-xdist already use every core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# With torch and transformers loaded, each full collection takes half a second.
gc.set_threshold(20_000)


# A test that uses one of these downloads, trains, reads public data or starts a browser.
SLOW_FIXTURES = {
    "tiny_chat",
    "short_gpt2",
    "small_gpt2",
    "trained",
    "tiny_masked",
    "shared_data",
    "browser",
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def need(present, reason):
    """Skip on a laptop, but never let CI pass without the test."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(os.environ.get("SAYABLE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    need(folder.is_dir(), f"the public test data is not in {folder}; set SAYABLE_DATA")
    return folder


@pytest.fixture(scope="session")
def cli():
    def invoke(*arguments, stdin=None):
        return CliRunner().invoke(
            sayable_cli, [str(a) for a in arguments], input=stdin, catch_exceptions=False
        )

    return invoke


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser")
    need(path, "chromium is not on PATH")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking", "--disable-quic"]
        )
        yield chromium
        chromium.close()


@pytest.fixture
def no_report(monkeypatch):
    """For tests of the ratings, in which drawing figures would take most of the time."""
    monkeypatch.setattr("sayable._api.results.write_report", lambda *_, **__: {})


@pytest.fixture
def no_figures(monkeypatch):
    """For tests of the tables and the page."""
    monkeypatch.setattr("sayable._report.figures.draw_figures", lambda *_: {})
