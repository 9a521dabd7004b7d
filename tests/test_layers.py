"""Data flows one way: no module imports from a later layer."""

import ast
from pathlib import Path

import rarestrat

PACKAGE = Path(rarestrat.__file__).parent
LAYERS = [
    "simulate io",
    "structure association",
    "experiments",
    "views checks course",
    "headless",
    "cli __main__",
]
RANK = {name: rank for rank, names in enumerate(LAYERS, 1) for name in names.split()}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_no_module_imports_from_a_later_layer():
    assert {x.parent.name for x in PACKAGE.glob("*/__init__.py")} <= RANK.keys()
    wrong = []
    for path in PACKAGE.rglob("*.py"):
        own = RANK.get(path.relative_to(PACKAGE).parts[0].removesuffix(".py"), 0)
        for name in imported(path):
            package, part, *_ = [*name.split("."), "cli"]  # the package itself reaches everything
            if package == "rarestrat" and RANK.get(part, 0) > own:
                wrong.append(f"{path.relative_to(PACKAGE)} imports {name}")
    assert wrong == []
