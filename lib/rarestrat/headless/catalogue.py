"""The figure notebooks, and their parameters.

A figure is a notebook named fig*.ipynb in a paper's folder. Its cell tagged "parameters" holds
plain values at the quick scale. A comment that ends in "paper: VALUE" gives the paper's scale.
"""

import ast
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from rarestrat import _validate

SCALES = ("quick", "paper")
OUTPUT_PARAMETER = "output_dir"

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries notebooks/ and figures/ inside the package; a checkout has them beside lib/.
INSTALLED = (_PACKAGE / "notebooks").is_dir()
ROOT = _PACKAGE if INSTALLED else _PACKAGE.parents[1]


@dataclass(frozen=True)
class FigureNotebook:
    path: Path

    @property
    def name(self) -> str:
        return self.path.stem

    def folder(self, out: Path) -> Path:
        """Where this figure's files go under an output folder."""
        return out / self.path.parent.name / self.name

    @property
    def stored(self) -> Path:
        return self.folder(ROOT / "figures")

    def parameters(self, scale: str, overrides: Mapping[str, str]) -> dict[str, Any]:
        """All values for one run. Overrides for other notebooks are passed over."""
        values = dict(self._scales[_validate.choice("scale", scale, SCALES)])
        for name in values.keys() & overrides.keys():
            values[name] = _parsed(name, overrides[name], like=values[name])
        return values

    @cached_property
    def _scales(self) -> dict[str, dict[str, Any]]:
        cells = json.loads(self.path.read_bytes())["cells"]
        tagged = [cell for cell in cells if "parameters" in cell["metadata"].get("tags", [])]
        if len(tagged) != 1:
            raise ValueError(f"{self.path} must have one cell tagged 'parameters'")
        source = "".join(tagged[0]["source"])
        quick, paper = {}, {}
        for statement in ast.parse(source).body:
            line = source.splitlines()[statement.lineno - 1]
            match statement:
                case ast.Assign(targets=[ast.Name(id=name)], value=value):
                    quick[name] = ast.literal_eval(value)
                case _:
                    raise ValueError(f"{self.path}: a parameter must be `name = value`: {line}")
            if larger := re.search(r"#.*\bpaper: (.+)$", line):
                paper[name] = ast.literal_eval(larger[1])
        quick.pop(OUTPUT_PARAMETER, None)
        return {"quick": quick, "paper": quick | paper}


def figure_notebooks(names: Sequence[str] = ()) -> list[FigureNotebook]:
    """All figures, or those picked by name, by their paper's folder or by a notebook's path."""
    everything = [FigureNotebook(path) for path in sorted(ROOT.glob("notebooks/*/fig*.ipynb"))]
    known = {notebook.name: [notebook] for notebook in everything}
    for notebook in everything:
        known.setdefault(notebook.path.parent.name, []).append(notebook)
    picked = []
    for name in names:
        if name.endswith(".ipynb") and Path(name).is_file():
            picked.append(FigureNotebook(Path(name).resolve()))
        else:
            picked += known[_validate.choice("figure", name, known)]
    return list(dict.fromkeys(picked)) or everything


def check_overrides(notebooks: Sequence[FigureNotebook], overrides: Mapping[str, str]) -> None:
    """Refuse a parameter that none of these notebooks has; papermill would only warn."""
    known = dict.fromkeys(name for each in notebooks for name in each.parameters("quick", {}))
    for name in overrides:
        _validate.choice("parameter", name, known)


def _parsed(name: str, text: str, like: Any) -> Any:
    """Read a command-line value as the same kind of thing as its default."""
    if isinstance(like, list):
        items = [item for item in re.split(r"[\s,]+", text.strip().strip("[]()")) if item]
        return [_parsed(name, item, like[0] if like else "") for item in items]
    if isinstance(like, str):
        return text.strip().strip("'\"")
    if isinstance(like, bool):
        return _validate.choice(f"value of {name}", text.lower(), ("true", "false")) == "true"
    try:
        value = float(text)
    except ValueError:
        raise ValueError(f"{name} must be a number, such as {like}; got {text!r}") from None
    if isinstance(like, float) and abs(value) < float("inf"):
        return value
    if not value.is_integer():
        kind = "finite" if isinstance(like, float) else "whole"
        raise ValueError(f"{name} must be a {kind} number, such as {like}; got {text}")
    return int(text) if text.isdigit() else int(value)
