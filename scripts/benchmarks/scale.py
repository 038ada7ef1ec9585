"""How time and memory grow with the corpus, and shrink with cores."""

import json
import re

from benchmarks.common import TEXTNB, print_table, text_set, usage_of


def growth(data, scratch):
    texts, labels = text_set(data, "newsgroups", "train")
    corpus, model = scratch / "corpus.jsonl", scratch / "model"

    def write(copies, new_words=False, n_labels=None):
        with corpus.open("w") as file:
            for copy in range(copies):
                for n, (text, label) in enumerate(zip(texts, labels, strict=True)):
                    text = re.sub(r"(\w{8,})", rf"\1x{copy}", text) if new_words else text
                    print(
                        json.dumps({"text": text, "label": f"c{n % n_labels}" if n_labels else label}),
                        file=file,
                    )

    def row(name, jobs=1, verb="train"):
        used = min(usage_of(TEXTNB, verb, corpus, "-m", model, "-j", jobs) for _ in range(2))
        sizes = [f"{size:,.0f} MB" for size in (used.megabytes, model.stat().st_size / 1e6)]
        return [name, jobs, f"{used.seconds:.1f} s", *sizes]

    def rows():
        write(1)
        yield row("Train newsgroups")
        write(10)
        for verb in ("train", "classify"):
            yield from (row(f"{verb.title()} it ten times over", jobs, verb) for jobs in (1, 2))
        write(10, new_words=True)
        yield row("Train ten times over, with each copy's long words new")
        write(10, n_labels=1000)
        yield row("Train ten times over, with 1,000 labels")

    print_table(["Work", "Jobs", "Time", "Peak memory", "Model file"], rows())
