"""A figure's folder: the picture, a CSV for each table, and run.json, which says what made it."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

FORMAT_VERSION = 1
RECORD = "run.json"


def save_figure(
    figure: Figure, tables: Mapping[str, pd.DataFrame], folder: str | Path, **others: Figure
) -> None:
    """Write figure.png, figure.pdf, a PNG for each of the `others` and a CSV for each table.

    An empty `folder` writes nothing.
    """
    if folder == "":
        return
    folder = Path(folder).expanduser()
    if (folder / RECORD).exists():
        raise ValueError(f"{folder} holds a recorded run, which is kept; choose another folder")
    with staged(folder) as staging:
        for name, each in {"figure": figure, **others}.items():
            each.savefig(staging / f"{name}.png", dpi=150, metadata={"Software": None})
        figure.savefig(staging / "figure.pdf", metadata={"CreationDate": None})
        for name, table in tables.items():
            table.to_csv(staging / f"{name}.csv", index=False, float_format="%.6g")


def load_tables(folder: str | Path) -> dict[str, pd.DataFrame]:
    """Read the tables of a figure's folder, by name."""
    import pandas as pd  # kept off the path of a command that only refuses its input

    folder = Path(folder).expanduser()
    record = read_record(folder)
    paths = [folder / f"{name}.csv" for name in record["tables"]] if record else _csvs(folder)
    if not paths:
        raise ValueError(f"{folder} holds no tables")
    return {path.stem: pd.read_csv(path, keep_default_na=False, na_values=[""]) for path in paths}


def read_record(folder: Path) -> dict[str, Any] | None:
    path = folder / RECORD
    if not path.exists():
        return None
    try:
        record = json.loads(path.read_bytes())
        found = record["format_version"]
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is not a run record: {error!r}") from None
    if found != FORMAT_VERSION:
        raise ValueError(f"{path} has format {found}; this release reads format {FORMAT_VERSION}")
    return dict(record)


def write_record(folder: Path, name: str, scale: str, parameters: Mapping[str, Any]) -> None:
    record = {
        "format_version": FORMAT_VERSION,
        "figure": name,
        "scale": scale,
        "parameters": parameters,
        "tables": [path.stem for path in _csvs(folder)],
        "versions": {package: version(package) for package in ("rarestrat", "numpy", "numba")},
    }
    (folder / RECORD).write_text(json.dumps(record, indent=2) + "\n")


def protect_paper_run(folder: Path, scale: str, parameters: Mapping[str, Any]) -> None:
    """Refuse to replace a paper-scale result with anything but the same run."""
    record = read_record(folder)
    if record is None or record["scale"] != "paper":
        return
    before = {"scale": "paper", **record["parameters"]}
    changes = [
        f"{name} {before.get(name)} -> {value}"
        for name, value in {"scale": scale, **parameters}.items()
        if before.get(name) != value
    ]
    if changes:
        raise ValueError(
            f"{folder} holds a paper-scale result, and this run differs ({', '.join(changes)}); "
            "choose another --out, or delete that folder first"
        )


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` only if the block finishes."""
    nearest = next(path for path in (folder, *folder.resolve().parents) if path.exists())
    try:
        scratch = tempfile.TemporaryDirectory(prefix=".rarestrat-", dir=nearest)
    except OSError as error:
        raise OSError(f"cannot write to {nearest}: {error.strerror}") from None
    with scratch as staging:
        yield Path(staging)
        folder.mkdir(parents=True, exist_ok=True)
        for path in sorted(Path(staging).iterdir(), key=lambda path: path.name == RECORD):
            path.replace(folder / path.name)


def _csvs(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.csv"))
