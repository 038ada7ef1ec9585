import ast
from collections import Counter

from support import ROOT


def test_no_two_classes_share_a_name():
    trees = (ast.parse(path.read_text("utf-8")) for path in (ROOT / "textnb").rglob("*.py"))
    classes = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    assert [name for name, n in Counter(node.name.lstrip("_") for node in classes).items() if n > 1] == []
