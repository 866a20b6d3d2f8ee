"""The real command, in Chromium."""

import signal
from urllib.parse import urlsplit

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.server.driving import sentences, serving, write_study

PHONE = {"viewport": {"width": 320, "height": 640}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    rows = sentences(2)
    rows[0]["after"] += " " + "long" * 60
    with serving(write_study(folder, rows, scale=(1, 10)), folder / "out") as running:
        yield running


def begin(page, link):
    page.goto(link)
    page.get_by_role("button", name="I agree").click()
    page.get_by_role("button", name="Start").click()
    page.wait_for_url("**/rate?*")


def press(page, *keys):
    """Keys, of which the last leads to another page."""
    with page.expect_navigation():
        for key in keys:
            page.keyboard.press(key)


def test_by_keyboard_alone(browser, server):
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(f"{server.link}?participant=keys&condition=context")
        press(page, "Tab", "Enter")
        press(page, "Tab", "Enter")
        expect(page.get_by_text("Just before")).to_be_visible()
        expect(page.get_by_text("Long before")).to_be_hidden()
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.get_by_text("Long before")).to_be_visible()
        assert page.locator("#sentence").evaluate("e => getComputedStyle(e).fontWeight") == "700"

        page.get_by_role("button", name="Next").press("Enter")
        expect(page.get_by_role("alert")).to_be_visible()
        expect(page.locator(":checked")).to_have_count(0)
        press(page, "1", "0", "Enter")
        expect(page.get_by_role("heading", level=1)).to_have_text("Sentence 2 of 2")
        expect(page.locator(":checked")).to_have_count(0)
        page.go_back()
        expect(page.get_by_role("radio", name="10 completely natural")).to_be_checked()
        page.go_forward()
        press(page, "3", "ArrowRight", "Enter")
        expect(page.locator("#code")).to_be_visible()
        assert not faults


def test_on_a_phone_without_script(browser, server):
    with browser.new_context(java_script_enabled=False, **PHONE) as context:
        page = context.new_page()
        begin(page, f"{server.link}?condition=context")
        page.get_by_role("button", name="Next").tap()
        expect(page.get_by_role("alert")).to_be_visible()
        for number in (1, 2):
            expect(page.get_by_role("heading", level=1)).to_have_text(f"Sentence {number} of 2")
            page.get_by_text("Show/Hide following context").tap()
            expect(page.get_by_text("Long after")).to_be_visible()
            assert page.evaluate("document.documentElement.scrollWidth") == 320
            choice = page.locator(".scale label").nth(4)
            assert choice.bounding_box()["height"] >= 44
            choice.tap()
            page.get_by_role("button", name="Next").tap()
        expect(page.locator("#code")).to_be_visible()


def test_ratings_entered_in_a_browser_reach_the_report(browser, cli, tmp_path):
    study, out = write_study(tmp_path, sentences(3), survey=""), tmp_path / "out"
    entered = set()

    def rate(page, condition, shift):
        item = page.locator("#sentence").inner_text().split()[1]
        value = (int(item) + shift) % 4 + 1 if item.isdigit() else 4
        press(page, str(value), "Enter")
        if item.isdigit():
            entered.add((int(item) + 1, condition, value))

    with browser.new_context() as context:
        page = context.new_page()
        with serving(study, out) as first:
            begin(page, f"{first.link}?participant=a&condition=none")
            for _ in range(3):
                rate(page, "none", 0)
        # The server was killed, and the page that is still open works with the next one.
        with serving(study, out, urlsplit(first.link).port) as second:
            for _ in range(2):
                rate(page, "none", 0)
            begin(page, f"{second.link}?participant=b&condition=context")
            for _ in range(5):
                rate(page, "context", 1)
            page.goto(first.progress)
            expect(page.locator("#totals")).to_contain_text("2 finished")
            assert cli("run", study, "--out", out).exit_code == 0
            second.process.send_signal(signal.SIGTERM)
            assert second.process.wait(30) == 0

    ratings = pd.read_csv(out / "ratings.csv")
    assert len(ratings) == len(entered) == 6
    assert set(ratings[["item", "condition", "value"]].itertuples(index=False)) == entered
    assert ratings["participant"].nunique() == 2
    means = pd.read_csv(out / "tables" / "means.csv").set_index("condition")["mean"]
    assert means.to_dict() == {"none": 2, "context": 3}
    assert "people" in (out / "report.html").read_text("utf-8")
