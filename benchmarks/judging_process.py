"""`sayable run` with controls = false against batched generate, as whole processes.

Both get the paper's prompt under its four conditions, in float32. sayable also writes its store and
its whole report. The peer sorts its prompts by length, and writes the six tokens of a reply.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from _harness import DATA, SAYABLE, machine, verdict

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

PEER = """
import json, sys, torch
from transformers import AutoModelForCausalLM, AutoTokenizer
name, path, size = sys.argv[1], sys.argv[2], int(sys.argv[3])
words = AutoTokenizer.from_pretrained(name, padding_side="left")
model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).eval()
chats = words.apply_chat_template(json.load(open(path)), tokenize=False, add_generation_prompt=True)
chats.sort(key=lambda chat: len(words(chat).input_ids))
for start in range(0, len(chats), size):
    batch = words(chats[start : start + size], add_special_tokens=False, padding=True, return_tensors="pt")
    print(words.batch_decode(model.generate(**batch, do_sample=False, max_new_tokens=6)[:, -6:]))
"""  # noqa: E501


def write_inputs(folder, per_domain):
    """Gives the number of prompts."""
    from sayable._core.prompts import messages
    from sayable._raters.judge.rendering import ask
    from sayable._study.study import load_study

    (folder / "study.toml").write_text(
        f"items = {{ path = '{DATA / 'domains/sentences.jsonl'}', sample = {per_domain} }}\n"
        "design = { preset = 'domain-cues', controls = false }\n"
        f"raters.small = {{ kind = 'prompt', model = '{MODEL}', device = 'cpu' }}\n"
    )
    study = load_study(folder)
    prompt = study.design.prompts["kardinata"]
    asked = [ask(prompt, one) for stimuli in study.stimuli.values() for one in stimuli]
    (folder / "chats.json").write_text(json.dumps([messages(q.system, q.user) for q in asked]))
    return len(asked)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--per-domain", type=int, default=6)
    parser.add_argument("--batch", default="16", help="the peer's")
    parser.add_argument("--only", choices=["sayable", "generate"])
    parser.add_argument("--rounds", type=int, default=3)
    options, seconds = parser.parse_args(), defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print(f"{write_inputs(folder, options.per_domain)} prompts; {machine()}", flush=True)
        commands = {
            "sayable": [*SAYABLE, "run", folder, "--out", folder / "out"],
            "generate": [sys.executable, "-c", PEER, MODEL, folder / "chats.json", options.batch],
        }
        for who in ([options.only] if options.only else list(commands)) * options.rounds:
            shutil.rmtree(folder / "out", ignore_errors=True)
            start = time.perf_counter()
            subprocess.run(commands[who], check=True, capture_output=True)
            seconds[who].append(time.perf_counter() - start)
            print(f"{who}: {seconds[who][-1]:.1f} s", flush=True)
    if not options.only:
        ratio = median(seconds["generate"]) / median(seconds["sayable"])
        verdict("times as fast, by the medians", ratio, at_least=2)


if __name__ == "__main__":
    main()
