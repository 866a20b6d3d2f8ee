"""Repeat the table of Bernardy, Lappin and Lau (2018) with our lstm and tdlm.

    python benchmarks/bernardy_table.py MODELS [--no-train]

Trains or resumes MODELS/lstm and MODELS/tdlm on Wikipedia, scores bll2018, and prints Markdown.
"""

import argparse
import json
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
from _harness import DATA, SAYABLE, markdown, verdict
from _outcomes import Estimate, Finding, print_findings

import sayable
from sayable._backends.recurrent import folder as files
from sayable._backends.recurrent.corpus import Corpus
from sayable._backends.recurrent.loading import load_network
from sayable._backends.recurrent.scoring import validate
from sayable._backends.recurrent.storage import read_tensors
from sayable._io.tables import read_table
from sayable._stats.bootstrap import Draws, percentile_interval

KINDS = ("lstm", "tdlm")
VARIANTS = ("lstm-", "lstm+", "tdlm-", "tdlm+")
PEOPLE = {"h-": "Without-Context Ratings", "h+": "With-Context Ratings"}
SLIDES = {"h-": (0.584, 0.633, 0.640, 0.653), "h+": (0.503, 0.546, 0.557, 0.568)}
# Each finding says that the first correlation of every pair is the higher.
FINDINGS = {
    "Context helps": [((f"{k}+", h), (f"{k}-", h)) for k in KINDS for h in PEOPLE],
    "tdlm beats lstm": [((f"tdlm{s}", h), (f"lstm{s}", h)) for s in "-+" for h in PEOPLE],
    "h+ is harder": [((v, "h-"), (v, "h+")) for v in VARIANTS],
}


def scores(models, data):
    """A row a sentence: each variant's SLOR, the two mean ratings, and the source sentence."""
    alone = pd.DataFrame({"text": data["Sentence"]})
    shown = alone.assign(before=data["Pre-Context"], after=data["Post-Context"])
    table = pd.DataFrame({"source": data["ID"]})
    for name, column in PEOPLE.items():
        table[name] = [np.mean([float(n) for n in cell.split(",")]) for cell in data[column]]
    for variant in VARIANTS:
        items = shown if variant.endswith("+") else alone
        table[variant] = sayable.score(items, model=models / variant[:-1])["slor"].to_numpy()
    return table.dropna()


def correlations(table):
    """For each variant and rating, Pearson's r and its value in each bootstrap draw."""
    names = [*VARIANTS, *PEOPLE]
    values = table[names].to_numpy(float)
    whole = np.corrcoef(values.T)
    resamples = Draws(table["source"], seed=0).resamples()
    draws = np.array([np.corrcoef(values[rows].T) for rows in resamples])
    return {
        (names[v], names[h]): (whole[v, h], draws[:, v, h])
        for v in range(len(VARIANTS))
        for h in range(len(VARIANTS), len(names))
    }


def training_report(folder):
    """A finished run's own report, or else the like for its last checkpoint."""
    if (folder / files.REPORT).exists():
        return json.loads((folder / files.REPORT).read_bytes())
    config = files.read_config(folder)
    network = load_network(folder, config, files.read_vocabulary(folder, config))
    corpus, validation = Corpus(folder / files.WORK), {}
    for sign in "-+":
        held = validate(network, corpus, config, context=sign == "+")
        validation[config.kind + sign] = {"perplexity": held.perplexity, **asdict(held)}
    done, steps = read_tensors(folder / files.WEIGHTS)["steps"].tolist()
    return {"validation": validation, "unfinished": f"UNFINISHED: {done:,} of {steps:,} steps"}


def with_interval(value, draws):
    low, high = percentile_interval(draws)
    return f"{value:.3f} [{low:.3f}, {high:.3f}]"


def print_correlations(found):
    rows = []
    for h in PEOPLE:
        rows.append([f"{h}, ours", *(with_interval(*found[v, h]) for v in VARIANTS)])
        rows.append([f"{h}, slides", *(f"{r:.3f}" for r in SLIDES[h])])
    markdown(["", *VARIANTS], rows)


def findings(found):
    slides = {(v, h): r for h in PEOPLE for v, r in zip(VARIANTS, SLIDES[h], strict=True)}
    tested = {}
    for claim, pairs in FINDINGS.items():
        for first, second in pairs:
            difference, draws = (a - b for a, b in zip(found[first], found[second], strict=True))
            figure = f"r({', '.join(first)}) − r({', '.join(second)})"
            finding = Finding(claim, figure, slides[first] - slides[second], form="+.3f")
            tested[finding] = Estimate(difference, *percentile_interval(draws))
    return tested


def print_perplexities(reports):
    """Gives each model's perplexity with context over that without."""
    rows, ratios = [], {}
    for kind, report in reports.items():
        alone, shown = (report["validation"][kind + sign] for sign in "-+")
        tokens = np.array(alone["tokens"])
        gains = np.array(alone["logprobs"]) - shown["logprobs"]
        resamples = Draws(np.arange(len(tokens)), seed=0).resamples()
        draws = [np.exp(gains[rows].sum() / tokens[rows].sum()) for rows in resamples]
        draws = draws if len(tokens) > 1 else [np.nan]
        ratios[kind] = shown["perplexity"] / alone["perplexity"]
        spent = report.get("unfinished") or (
            f"{report['tokens'] / 1e6:.1f}M tokens, {report['cpu_seconds'] / 60:.0f} CPU minutes"
        )
        perplexities = [f"{held['perplexity']:.1f}" for held in (alone, shown)]
        rows.append([kind, *perplexities, with_interval(ratios[kind], draws), spent])
    print(
        f"Perplexity on {len(tokens)} held-out documents ({tokens.sum():,} tokens); the ratio's "
        "95% interval resamples documents.\n"
    )
    markdown(["model", "without context", "with context", "ratio", "training"], rows)
    return ratios


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", type=Path, help="the folder that holds lstm/ and tdlm/")
    parser.add_argument("--no-train", action="store_true", help="use the models as they are")
    parser.add_argument("--corpus", type=Path, default=DATA / "wikipedia")
    parser.add_argument(
        "--ratings", type=Path, default=DATA / "human" / "bll2018" / "processed_ratings.csv"
    )
    parser.add_argument("--size", choices=["laptop", "paper"], default="laptop")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    options = parser.parse_args()

    data = read_table(options.ratings).frame
    for kind in () if options.no_train else KINDS:
        command = [*SAYABLE, "train", kind, options.corpus, "--out", options.models / kind]
        command += ["--size", options.size, *(f"--set={pair}" for pair in options.set)]
        if code := subprocess.run(command, stdout=sys.stderr, check=False).returncode:
            sys.exit(code)

    table = scores(options.models, data)
    found = correlations(table)
    print(
        f"Pearson's r of SLOR with the mean rating, on {len(table)} of {len(data)} sentences; 95% "
        f"intervals resample the {table['source'].nunique()} source sentences.\n"
    )
    print_correlations(found)
    print_findings({"our models": findings(found)})
    ratios = print_perplexities({kind: training_report(options.models / kind) for kind in KINDS})
    topics = sayable.topics(options.models / "tdlm", words=8).iloc[::5]
    print("Every fifth topic:\n")
    markdown(["topic", "words"], topics.astype(str).to_numpy())
    verdict("best r with h-", max(found[v, "h-"][0] for v in VARIANTS), at_least=0.55)
    for kind, ratio in ratios.items():
        verdict(f"{kind} perplexity, with context over without", ratio, at_most=1)


if __name__ == "__main__":
    try:
        main()
    except sayable.SayableError as error:
        sys.exit(str(error))
