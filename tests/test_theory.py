import pkgutil
import re
from pathlib import Path

from textnb.bayes.variants import VARIANTS
from textnb.tables.densities import DENSITIES

PAGE = (Path(__file__).parents[1] / "docs" / "how-it-works.md").read_text(encoding="utf-8")


def test_every_function_that_the_page_names_exists():
    names = re.findall(r"`(textnb\.[\w.]+)`", PAGE)
    assert names
    assert all(map(pkgutil.resolve_name, names))


def test_every_variant_and_density_has_a_row():
    assert [name for name in (*VARIANTS, *DENSITIES) if f"| {name.title()}" not in PAGE] == []
