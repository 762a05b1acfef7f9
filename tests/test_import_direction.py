"""Built-ins are plugins like anyone's, and data flows one way through the core."""

import ast

import pytest

from real_data import ROOT

BUILT_INS = sorted((ROOT / "plugins").glob("annlang_*"))
# Each may import those before it, and none after it.
LAYERS = ["plugin", "language", "data", "statistics", "model", "engine", "results", "output", "api", "cli"]


def own_imports(place, *, top_level_only=False):
    found = set()
    for path in place.rglob("*.py"):
        tree = ast.parse(path.read_text(encoding="utf-8"))
        for node in tree.body if top_level_only else ast.walk(tree):
            if isinstance(node, ast.Import):
                found |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{path} has a relative import"
                found |= {f"{node.module}.{alias.name}" for alias in node.names}
    return {name for name in found if name.startswith("annlang")}


@pytest.mark.parametrize("package", [*BUILT_INS, ROOT / "annlang/plugin"], ids=lambda package: package.name)
def test_a_plugin_imports_only_the_plugin_interface(package):
    imported = own_imports(package)
    assert imported
    assert not {name for name in imported if not f"{name}.".startswith(("annlang.plugin.", f"{package.name}."))}


def test_the_core_imports_no_plugin():
    assert not {name for name in own_imports(ROOT / "annlang") if name.startswith("annlang_")}


@pytest.mark.parametrize("layer", [layer for layer in LAYERS if layer != "api"])
def test_no_layer_loads_a_later_one(layer):
    later = tuple(f"annlang.{name}." for name in LAYERS[LAYERS.index(layer) + 1 :])
    imported = own_imports(ROOT / "annlang" / layer, top_level_only=True)
    assert not {name for name in imported if f"{name}.".startswith(later)}
