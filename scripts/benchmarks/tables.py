"""The attribute classifiers on the UCI tables."""

import json
import statistics

from benchmarks.common import TEXTNB, output_of, print_table, seconds

SETS = ["vote", "car", "nursery", "chess", "mushroom", "soybean", "iris", "letter", "adult"]
# The mean test accuracy of Weka 3.6.14 on the same splits; for naive Bayes, with Gaussian attributes.
WEKA = {"naive": 86.26, "tan": 92.06, "aode": 91.32}


def uci(data, scratch):
    def run(method, name, verb, *options):
        folder, model = data / "tables" / name, ["-m", scratch / "model"]
        output_of(TEXTNB, "table", "train", folder / "train.csv", "--method", method, *model)
        return output_of(TEXTNB, "table", verb, folder / "test.csv", *model, *options)

    def row(method):
        found = [
            100 * json.loads(run(method, name, "evaluate", "--format", "json"))["accuracy"] for name in SETS
        ]
        letter = seconds(lambda: run(method, "letter", "classify"))
        means = f"{statistics.mean(found):.2f}", WEKA[method]
        return [method, *(f"{accuracy:.1f}" for accuracy in found), *means, f"{letter:.2f} s"]

    print_table(["Method", *SETS, "Mean", "Weka's mean", "Time for letter"], map(row, WEKA))
