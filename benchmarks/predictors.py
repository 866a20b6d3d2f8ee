"""Trains the predictors that `sayable predict` ships, and measures them on text left out.

Checkpoints and predictions stay in --work, so the same command goes on where it stopped. Empty that
folder after changing how a level is trained. Without --train, it measures the package's predictors.
"""

import argparse
from functools import partial
from importlib.metadata import version
from pathlib import Path

from _harness import machine
from _predictor import calibration, measuring, splits
from _predictor.edit_finding import with_edits_found
from _predictor.frozen import as_shown, tokenised
from _predictor.second_opinion import with_second_opinion
from _predictor.teaching import taught
from _predictor.tuning import Recipe, Run, tuned

import sayable
from sayable._raters.predictor import levels
from sayable._raters.predictor.adapting import Adaptation
from sayable._raters.predictor.encoding import EncoderSource
from sayable._raters.predictor.intervals import Band
from sayable._raters.predictor.predictor import Provenance
from sayable._raters.predictor.tuned import Changes, TunedPredictor
from sayable._store.database import open_store

SHORT = Run("short", {"smog": 2, "tmu-gfm": 1.3, "cola": 1, "good": 0.7, "mega": 0.6, "dais": 0.6})
LONG = Run(
    "long",
    {"smog": 3, "tmu-gfm": 2, "cola": 2.6, "good": 1.8, "mega": 1, "dais": 1},
    head_first=True,
)
RECIPES = {
    "best": Recipe(
        model="FacebookAI/roberta-large",
        revision="722cf37b1afa9454edce342e7895e588b6ff1d59",
        layers=((9, 10, 12), (14, 16, 18)),
        first_trained=10,
    ),
    "fast": Recipe(
        model="FacebookAI/roberta-base",
        revision="e2da8e2f811d1448a5b465c236feacd80ffbac7b",
        layers=((4, 5, 6, 7), (8, 9, 10)),
        first_trained=4,
    ),
    "multilingual": Recipe(
        model="FacebookAI/xlm-roberta-base",
        revision="e73636d4f797dec63c3081bb6ed5c7b0bb3f2089",
        layers=((4, 5, 6, 7), (8, 9, 10)),
        first_trained=5,
    ),
}
# A teacher is the package's, so it comes first above.
TEACHERS = {"fast": "best"}
CREDIT = (
    "people’s ratings from Lau, Clark and Lappin (2017), Yoshimura et al. (2020), White and "
    "Rawlins (2016) and Hawkins et al. (2020), the labels of CoLA (Warstadt, Singh and Bowman "
    "2019), and made targets for published text and for errors made by rule"
)
ENGLISH_SETS = dict.fromkeys(
    ["bll2018", "islands", "tmu-gfm", "smog", "cola-in", "cola-out", "nlg2017"], "en"
)
OTHER_SETS = {"dewiki": "de", "word-order": "de", "rucola-out": "ru", "jcola-in": "ja"}
# How much wider than German's the intervals of a language without ratings are. It is a guess.
UNMEASURED = 1.3


def trained(level, table, work):
    recipe = RECIPES[level]
    rows = table[table["split"] == "train"].reset_index(drop=True)
    model = tuned(recipe, (SHORT, LONG), rows, tokenised(recipe, as_shown(rows)), work / level)
    if level == "best":
        model = with_edits_found(model, recipe, table, work / level)
        model = with_second_opinion(model, recipe, table, work / level)
    if teacher := TEACHERS.get(level):
        predictor = levels.read_level(levels.DATA / teacher)
        model = taught(model, recipe, predictor, RECIPES[teacher], table, work / level)
    rated = rows[~rows["set"].isin(["good", "made"])]
    return TunedPredictor(
        scale=(1, 4),
        provenance=Provenance(
            ratings=CREDIT,
            sayable=version("sayable"),
            seed=splits.SEED,
            sentences=" ".join(sorted(set(rated["hash"]))),
        ),
        encoder=EncoderSource(model=recipe.model, revision=recipe.revision, layers=recipe.layers),
        languages={"en": 1},
        alone=Adaptation(bands=[Band(at=0, below=0, above=0)]),
        head=model.heads.head(),
        changes=Changes.of(model.changes()),
    )


def calibrated(level, predictor, table, store):
    def outputs(split, *sets, language="en"):
        rows = table[(table["split"] == split) & table["set"].isin(sets)]
        return calibration.with_outputs(rows, predictor, store, language)

    alone = calibration.alone(outputs("development", "smog", "tmu-gfm"))
    if level == levels.MULTILINGUAL:
        examples = outputs("development", "word-order", language="de")
    else:
        examples = outputs("development", "adger")
    fitted = {
        "alone": alone,
        "examples": calibration.least_widening(
            examples, alone.bands, examples["like_example"].to_numpy()
        ),
        "in_context": calibration.in_context(outputs("test", "bll2018"), alone),
    }
    if level == levels.MULTILINGUAL:
        fitted |= {"languages": {"de": 1.0}, "other_languages": UNMEASURED}
    return predictor.model_copy(update=fitted)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=list(RECIPES), default=list(RECIPES))
    parser.add_argument("--train", action="store_true", help="replace the package's predictors")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    print(machine())
    table = splits.all_rows()
    for level in options.only:
        print(f"\n{level}")
        path = options.work / f"{level}.sqlite"
        if options.train:
            predictor = trained(level, table, options.work)
            with open_store(path) as store:
                levels.write_level(calibrated(level, predictor, table, store), levels.DATA / level)
        reading = {"marks": False, "verbatim": True}
        predict = partial(sayable.predict, store=path, reading=reading)
        if level == levels.MULTILINGUAL:
            measuring.rated_sets(level, table, OTHER_SETS, predict)
        else:
            predict = partial(predict, level=level)
            measuring.development(table, predict)
            measuring.rated_sets(level, table, ENGLISH_SETS, predict)
            measuring.checks(predict)


if __name__ == "__main__":
    main()
