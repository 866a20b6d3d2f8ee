"""Every task in Chromium and in Firefox, on a small phone's screen and by keyboard."""

import threading
import time
from contextlib import ExitStack
from itertools import combinations

import pytest
from werkzeug.serving import make_server

from sayable._core.errors import InputError
from sayable._survey.progress import progress_token
from tests.server.browsers import Chromium, firefox
from tests.server.driving import FACTORS, NO_PRACTICE, sentences, settle, two_by_two

pytestmark = pytest.mark.slow

WIDTH, HEIGHT = 320, 568
LONG_LABELS = [f"grammatikalisch vollkommen unakzeptabel {n}" for n in range(7)]


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def tab(request, tmp_path_factory):
    with ExitStack() as stack:
        if request.param == "firefox":
            opened = stack.enter_context(firefox(tmp_path_factory.mktemp("firefox")))
        else:
            opened = Chromium(request.getfixturevalue("browser").new_page())
        opened.resize(WIDTH, HEIGHT)
        yield opened


@pytest.fixture
def serve(site):
    """Gives a study's site, and a participant's link to it on loopback."""

    def start(*rows, **options):
        served = site(*rows, **options)
        served.experiment.now = time.time
        served.experiment.check_edits()
        server = make_server("127.0.0.1", 0, served.app, threaded=True)
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        stack.callback(server.server_close)
        stack.callback(server.shutdown)
        return served, f"http://127.0.0.1:{server.port}/?participant=a"

    with ExitStack() as stack:
        yield start


@pytest.fixture
def begin(serve, tab):
    """Serve a study, and go by keyboard to its first sentence."""

    def start(*rows, query="", **options):
        served, link = serve(*rows, **options)
        tab.open(f"{link}&{query}")
        for _ in range(2):
            tab.go("Tab", "Enter")
        return served

    return start


def boxes(tab, selector):
    """Left, top, right and bottom of each such element that can be seen."""
    script = "e => e.checkVisibility() && e.offsetWidth > 1 && e.getBoundingClientRect().toJSON()"
    found = filter(None, tab.each(selector, script))
    return [[box[side] for side in ("left", "top", "right", "bottom")] for box in found]


def assert_fits(tab, width=WIDTH):
    """The sentence, the answers and Next are all in view, and none covers another."""
    needed = "#sentence, legend, label, [type=range], button"
    on_top = """e => {
        const box = [...e.getClientRects()].at(-1);
        return e.contains(document.elementFromPoint(box.x + box.width / 2, box.bottom - 2));
    }"""
    assert tab.each(needed, on_top).count(True) == len(boxes(tab, needed)) >= 3
    found = boxes(tab, f"{needed}, .ends > *")
    assert tab.run("document.documentElement.scrollWidth") <= width == tab.run("innerWidth")
    assert not any(tab.each("label", "e => e.scrollWidth > e.clientWidth"))
    for left, top, right, bottom in found:
        assert 0 <= left < right <= width and 0 <= top < bottom <= HEIGHT
    for one, two in (*combinations(found, 2), *combinations(boxes(tab, ".legend li"), 2)):
        across, down = (min(one[i + 2], two[i + 2]) - max(one[i], two[i]) for i in (0, 1))
        assert min(across, down) < 1, (one, two)


def assert_needs_an_answer(tab):
    assert not boxes(tab, "#missing, :checked")
    tab.each("button", "e => e.focus()")
    tab.press("Enter")
    assert boxes(tab, "#missing")


def runs(tab, *selectors):
    """Which way each text is drawn, from where its last character stands against its first."""
    script = """element => {
        const node = element.firstChild;
        const [first, last] = [0, node.data.trimEnd().length - 1].map(at => {
            const range = document.createRange();
            range.setStart(node, at);
            range.setEnd(node, at + 1);
            return range.getBoundingClientRect().left;
        });
        return last < first ? "rtl" : "ltr";
    }"""
    return [tab.each(selector, script)[0] for selector in selectors]


def values(served):
    return served.collected().answers["value"].tolist()


def test_a_rating_in_a_long_context(begin, tab):
    rows = sentences(2)
    for row in rows:
        row["before"] += " It went on" + " and on" * 36 + "."
        row["after"] += " " + "long" * 60
    served = begin(rows, scale=(1, 10), query="condition=context")
    assert_fits(tab)
    assert not boxes(tab, ".earlier p")
    tab.press("Tab", "Enter")
    assert boxes(tab, ".earlier p")
    assert_needs_an_answer(tab)
    tab.go("1", "0", "Enter")
    tab.go_by("history.back()")
    assert tab.each("label:has(:checked) b") == ["10"]
    tab.each("button", "e => e.focus()")
    tab.go("Enter")
    served.experiment.now = lambda: time.time() + 600
    tab.go_by("location.reload()")
    tab.go("3", "ArrowRight", "Enter")
    assert values(served) == [10, 4]
    assert served.collected().answers["seconds"][1] > 600
    assert served.store.execute("SELECT DISTINCT clock FROM answers").fetchall() == [("browser",)]


@pytest.mark.parametrize("labels", [LONG_LABELS, LONG_LABELS[:2], None])
def test_labels_overlap_at_no_width(begin, tab, labels):
    survey = f"labels = {labels}" if labels else "language = 'de'"
    begin(scale=(1, 7 if labels else 4), survey=NO_PRACTICE + survey, design="")
    for width in (720, WIDTH):
        tab.resize(width, HEIGHT)
        assert_fits(tab, width)
        assert len(boxes(tab, ".meaning, .legend li, .ends > *")) == len(labels or range(4))


def test_yes_or_no(begin, tab):
    served = begin(sentences(2), task="yes-no")
    assert_fits(tab)
    assert_needs_an_answer(tab)
    tab.go("2", "Enter")
    tab.go("Tab", "Space", "Tab", "Enter")
    assert values(served) == [0, 1]


def test_a_slider(begin, tab):
    served = begin(sentences(4), task="slider")
    assert_fits(tab)
    assert boxes(tab, "[type=range].unset")
    assert_needs_an_answer(tab)
    tab.go("End", "ArrowLeft", "Enter")
    tab.go("ArrowRight", "Enter")
    # The middle, where the hidden handle lies, can be chosen like any other point.
    for share in (0.5, 0.25):
        [(left, top, right, bottom)] = boxes(tab, "[type=range]")
        tab.click(left + share * (right - left), (top + bottom) / 2)
        assert not boxes(tab, ".unset")
        tab.go("Enter")
    assert values(served) == [99, pytest.approx(50, abs=1), 50, pytest.approx(25, abs=4)]


def test_a_forced_choice(begin, tab):
    served = begin(sentences(2, variants=2), task="forced-choice", query="condition=context")
    assert_fits(tab)
    assert_needs_an_answer(tab)
    chosen = []
    for side in (2, 1):
        chosen.append(tab.each(".version")[side - 1])
        tab.go(str(side), "Enter")
    texts = {item.id: item.text for item in served.study.items}
    assert served.collected().answers["item"].map(texts).tolist() == chosen


def test_a_right_to_left_study_with_its_questions(begin, tab):
    rows = [{"text": "BBC דיווחה על כך.", "q": "מי דיווחה?", "a": "הרשת", "o": "הרשת|המורה"}]
    survey = f"""{NO_PRACTICE}language = "he"
        comprehension = {{ question = "q", answer = "a", options = "o" }}
        questionnaire = ["age", {{ name = "hand", text = "איזו יד?", options = ["ימין", "שמאל"] }}]
        labels = ["גרוע", "מצוין"]
        text.instructions = "דרגו כל משפט."
        text.question = "עד כמה המשפט טבעי?"
    """
    served = begin(rows, items='language = "he"', survey=survey, design="", scale=(1, 7))
    assert_fits(tab)
    assert runs(tab, "#sentence", "legend", "h1") == ["rtl", "rtl", "ltr"]
    lefts = [box[0] for box in boxes(tab, ".points label")]
    assert lefts == sorted(lefts, reverse=True)
    tab.go("6", "Enter")
    assert_fits(tab)
    assert runs(tab, "legend") == ["rtl"]
    tab.go(str(tab.each("label span").index("הרשת") + 1), "Enter")
    assert runs(tab, "#reply-age", "#reply-hand") == ["ltr", "rtl"]
    tab.go("Tab", "4", "2", "Tab", "Space", "Tab", "Enter")
    assert boxes(tab, "#code")
    collected = served.collected()
    assert collected.answers[["value", "correct"]].to_numpy().tolist() == [[6, 1]]
    assert collected.questionnaire.iloc[0, 1:].tolist() == ["42", "ימין"]


@pytest.mark.parametrize(
    ("text", "language", "question", "expected"),
    [
        ("BBC نشرت الخبر.", "ar", "Is it good?", ["rtl", "ltr"]),
        ("It is so.", "en", "هل هي طبيعية؟", ["ltr", "rtl"]),
    ],
    ids=["on English pages", "on Arabic pages"],
)
def test_items_run_their_own_way(begin, tab, text, language, question, expected):
    survey = f"{NO_PRACTICE}text.question = '{question}'\ntext.instructions = '{question}'"
    begin([{"text": text}], items=f"language = '{language}'", survey=survey, design="")
    assert runs(tab, "#sentence", "legend") == expected
    assert tab.run("document.dir") == expected[1]


@pytest.mark.parametrize("task", ["rating", "slider"])
def test_by_touch_without_script(serve, browser, task):
    served, link = serve(sentences(1), task=task)
    phone = {"viewport": {"width": WIDTH, "height": HEIGHT}, "has_touch": True, "is_mobile": True}
    with browser.new_context(java_script_enabled=False, **phone) as context:
        page = context.new_page()
        page.goto(link)
        for name in ("I agree", "Start", "Next"):
            page.get_by_role("button", name=name).tap()
        page.get_by_role("alert").wait_for()
        if task == "slider":
            page.get_by_role("spinbutton").fill("3")
        else:
            choice = page.get_by_role("radio", name="3 = mostly good").locator("..")
            assert choice.bounding_box()["height"] >= 44
            choice.tap()
        page.get_by_role("button", name="Next").tap()
        page.locator("#code").wait_for()
    assert values(served) == [3]


def test_back_and_reload_work_after_a_questionnaires_error(serve, tab):
    survey = f"""{NO_PRACTICE}questionnaire = [
        {{ name = "age", first = true }}, {{ name = "first_language", first = true }},
    ]"""
    served, link = serve(sentences(1), survey=survey)
    tab.open(link)
    tab.go("Tab", "Enter")
    tab.go("Tab", "4", "2", "Enter")
    tab.go_by("location.reload()")
    assert len(boxes(tab, ".error")) == 1
    tab.each("[aria-invalid]", "e => e.focus()")
    tab.go(*"Ga", "Enter")
    assert tab.each("h1") == ["Instructions"]
    tab.go_by("history.back()")
    assert tab.each("[type=text]", "e => e.value") == ["42", "Ga"]
    assert not boxes(tab, ".error")
    assert served.collected().questionnaire.iloc[0, 1:].tolist() == ["42", "Ga"]


def test_typos_mended_in_a_full_study_change_nothing_on_the_page_for_payment(serve, browser):
    rows = two_by_two(1, 4)
    options = {"items": FACTORS, "design": ""}
    survey = f"""{NO_PRACTICE}participants_per_list = 1
        labels = ["bad", "good"]
        questionnaire = [{{ name = "l1", text = "Language?", options = ["Englsh", "other"] }}]
        [raters.people.screening]
        controls = [{{ column = "kind", value = "filler", accept = [3, 4] }}]
        questionnaire.l1.accept = ["Englsh"]
    """

    def progress():
        tab.open(
            link.replace("?participant=a", f"progress?token={progress_token(served.experiment)}")
        )
        return tab.each("table")

    with browser.new_context() as context:
        tab = Chromium(context.new_page())
        served, link = serve(rows, survey=survey, **options)
        tab.open(link)
        for _ in range(2):
            tab.go("Tab", "Enter")
        # Three of four controls pass, and two of three would not.
        while shown := tab.each("#sentence"):
            tab.go("1" if "Filler 1" in shown[0] else "4", "Enter")
        tab.go("Tab", "Space", "Tab", "Enter")
        code = tab.each("#code")
        for name in "bcd":
            person = served.join(name)
            person.finish()
            person.fill(l1="Englsh")
        tables = progress()
        assert tables[-1].count("kept") == 4

        rows[0]["text"], rows[4]["text"] = "Set 0 is plain and shirt.", "Filler 0 is hare."
        survey = survey.replace("Englsh", "English").replace('"good"', '"Good"')
        with pytest.raises(InputError, match=r"(?s)(?=.*shirt)(?=.*hare)") as stopped:
            serve(rows, survey=survey, **options)
        served, link = serve(rows, survey=survey + settle(stopped.value, "correction"), **options)
        assert progress() == tables
        tab.go_by("document.querySelector('a[href^=preview]').click()")
        for _ in range(2):
            tab.go("Tab", "Enter")
        assert boxes(tab, "#preview") and boxes(tab, "#keys")
        tab.open(link)
        assert tab.each("#code") == code
        tab.open(f"{link}nother")
        assert "all the participants it needs" in tab.each("main")[0]
