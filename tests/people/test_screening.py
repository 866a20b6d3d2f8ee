import pytest

from sayable._core.errors import InputError

SENTENCES = "id,text,kind\n" + "".join(
    f"{n},Sentence {n}.,{'original' if n < 4 else 'changed'}\n" for n in range(10)
)
PEOPLE = {
    "careful": ([4, 3, 4, 2, 1, 2, 3, 1, 2, 1], 5),
    "random": ([1, 2, 4, 3, 4, 1, 3, 2, 4, 1], 5),
    "hasty": ([4, 4, 4, 3, 1, 2, 3, 1, 2, 1], 0.3),
    "constant": ([4] * 10, 5),
}
ANSWERS = "participant,item,rating,seconds\n" + "".join(
    f"{name},{item},{rating},{seconds}\n"
    for name, (ratings, seconds) in PEOPLE.items()
    for item, rating in enumerate(ratings)
)
RULES = """controls = [{ column = "kind", value = "original", accept = [3, 4] }]
min_seconds = 1
constant = true
"""


@pytest.fixture
def screen(rate):
    def run(rules, answers=ANSWERS):
        settings = f'path = "r.csv"\ncondition = "none"\n[raters.people.screening]\n{rules}'
        return rate(settings, {"r.csv": answers}, items=SENTENCES)

    return run


def test_each_rule_gives_its_reason(screen):
    rated = screen(RULES)
    assert [person.reason for person in rated.participants] == [
        "",
        "passed 2 of 4 controls",
        "took a median of 0.3 s an answer",
        "gave one rating 10 times",
    ]
    assert list(rated.ratings["value"]) == PEOPLE["careful"][0]
    assert "Of 4 participants, 3 were left out" in rated.info.method


def test_screening_can_be_undone_for_all_or_for_one(screen):
    hasty = screen(RULES).participants[2].participant
    assert len(screen(f"{RULES}enabled = false").ratings) == 40
    rated = screen(f'{RULES}keep = ["{hasty}", "random"]\nexclude = ["careful", "nobody"]')
    assert [person.left_out for person in rated.participants] == [10, 0, 0, 10]
    assert "1 of the ids" in rated.warnings[0]
    assert "nobody" not in rated.warnings[0]


def test_nobody_is_left_out_unasked_but_constant_answers_are_pointed_out(screen):
    rated = screen("")
    assert len(rated.ratings) == 40
    assert "1 of the participants gave every sentence the same rating" in rated.warnings[0]


def test_a_control_need_not_be_an_item(screen):
    answers = ANSWERS + "careful,catch,1,5\nrandom,catch,4,5\n"
    rules = 'controls = [{ item = "catch", accept = [1] }, { text = "Unseen.", accept = [1] }]'
    rated = screen(rules, answers)
    assert [person.left_out for person in rated.participants] == [0, 11, 0, 0]
    assert len(rated.ratings) == 30
    assert "Nobody answered the control 'Unseen.'" in rated.warnings[0]


def test_a_misspelt_control_is_refused(screen):
    with pytest.raises(InputError, match="Did you mean 'original'"):
        screen(RULES.replace("original", "orignal"))


def test_anonymous_ratings_cannot_be_screened(screen):
    rated = screen("constant = true", "item,rating\n1,2\n")
    assert "nobody can be screened" in rated.warnings[0]
