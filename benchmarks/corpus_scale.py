"""Whether `sayable corpus` takes linear time and flat memory, and uses both cores.

    python benchmarks/corpus_scale.py [--megabytes 100 1000] [--folder SCRATCH]

The built-in recipe runs on sources grown from the samples: books and contracts as text files, and
wikiHow, tweets and mail as one large table each. Every copy has its own respelling of
the longer words, so its sentences are new and go through every filter.
"""

import argparse
import csv
import io
import random
import re
import resource
import string
import subprocess
import tempfile
from pathlib import Path

from _harness import DATA, SAYABLE, machine, measured, verdict

SOURCES = DATA / "sources"
SHARES = {"books": 0.35, "mail": 0.3, "wikihow": 0.15, "tweets": 0.15, "contracts": 0.05}
# Long words get a marker, for which each copy puts its own letters.
LONG_WORD = re.compile(rb"(?<=[ ][a-z]{5})(?=[a-z]* [a-z])")
MARKER = b"\x00"


def table(header, rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return f"{header}\n".encode(), text.getvalue().encode()


def column(path, name):
    with path.open(encoding="utf-8", newline="") as file:
        return [row[name] for row in csv.DictReader(file) if row[name]]


def mails(paragraphs):
    headers = (
        "Message-ID: <1.JavaMail@example.com>\nDate: Mon, 14 May 2001 16:39:00 -0700\n"
        "From: a@example.com\nTo: b@example.com\nSubject: Re: plans\nMime-Version: 1.0\n"
        "Content-Type: text/plain; charset=us-ascii\nX-From: A\nX-To: B\nX-Folder: \\Sent\n\n"
    )
    for own, quoted in zip(paragraphs, reversed(paragraphs), strict=True):
        signature = "Thanks,\nPat Example\n(713) 555-0142"
        earlier = f"-----Original Message-----\nFrom: B\nSent: Monday\n\n{quoted}"
        yield "inbox/1.", f"{headers}Sam,\n\n{own}\n\n{signature}\n\n{earlier}"


def copies(seed, megabytes):
    marked, rng = LONG_WORD.sub(MARKER, seed), random.Random(0)
    written = 0
    while written < megabytes * 1e6:
        copy = marked.replace(MARKER, "".join(rng.choices(string.ascii_lowercase, k=3)).encode())
        written += len(copy)
        yield copy


def generate(folder, megabytes):
    paragraphs = column(SOURCES / "wikihow" / "wikihow.csv", "paragraph")[:1500]
    tweets = column(SOURCES / "twcs" / "twcs.csv", "text")
    tables = {
        "mail": ("emails.csv", table("file,message", mails(paragraphs[:500]))),
        "wikihow": ("wikihowAll.csv", table("title,text", (("How to", p) for p in paragraphs))),
        "tweets": ("twcs.csv", table("tweet_id,text", enumerate(tweets))),
    }
    for share, (name, (header, rows)) in tables.items():
        with (folder / name).open("wb") as file:
            file.write(header)
            file.writelines(copies(rows, megabytes * SHARES[share]))
    for share, place in (("books", "gutenberg"), ("contracts", "cuad/full_contract_txt")):
        (folder / place).mkdir(parents=True)
        paths = sorted((SOURCES / place).iterdir())
        total = sum(path.stat().st_size for path in paths)
        for path in paths:
            seed = path.read_bytes().decode(errors="replace").encode()
            size = megabytes * SHARES[share] * path.stat().st_size / total
            for number, copy in enumerate(copies(seed, size)):
                (folder / place / f"{number} {path.name}").write_bytes(copy)
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def processor_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(megabytes, scratch):
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder = Path(name)
        (folder / "raw").mkdir()
        size = generate(folder / "raw", megabytes)
        command = [*SAYABLE, "corpus", "kardinata-2026", "--sources", folder / "raw"]
        command += ["--out", folder / "items.csv", "--counts", folder / "counts.csv"]
        start = processor_seconds()
        seconds, peak = measured(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        cores = (processor_seconds() - start) / seconds
        original, duplicates, eligible = (
            sum(map(int, column(folder / "counts.csv", name)))
            for name in ("original", "duplicates", "eligible")
        )
    print(
        f"{size:,.0f} MB: {seconds:.1f} s, {size / seconds:.1f} MB/s, peak {peak:.0f} MB, "
        f"{cores:.2f} cores; {original:,} sentences, {eligible:,} distinct and eligible, "
        f"{duplicates:,} duplicates",
        flush=True,
    )
    return seconds / size, peak, cores


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--megabytes", type=int, nargs=2, default=[100, 1000])
    parser.add_argument("--folder", help="where to write the generated sources")
    options = parser.parse_args()
    print(machine())
    (pace, peak, _), (large_pace, large_peak, cores) = (
        run(megabytes, options.folder) for megabytes in options.megabytes
    )
    verdict("seconds per MB, large over small", large_pace / pace, at_most=1.15)
    verdict("peak memory, large over small", large_peak / peak, at_most=1.15)
    verdict("peak memory of all processes, MB", max(peak, large_peak), at_most=500)
    verdict("cores in use", cores, at_least=1.6)


if __name__ == "__main__":
    main()
