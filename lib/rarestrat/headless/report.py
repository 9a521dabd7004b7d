"""An audit's folder: one page that needs nothing else, and a CSV for each table."""

import base64
import io
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from rarestrat.headless import results
from rarestrat.views.audit import plot_audit

PAGE = "report.html"
_KIND = "audit"
_ROWS_SHOWN = 30
_TABLES = (
    *("verdict", "counts", "columns", "unmatched", "missingness", "load", "relatives", "pcs"),
    *("markers", "held_out", "sharing_within", "sharing_by_group", "fst", "sharing_by_distance"),
    *("morans_i", "qq", "inflation", "genes", "mock_study"),
)


def write_report(
    tables: Mapping[str, pd.DataFrame],
    folder: str | Path,
    settings: Mapping[str, Any] | None = None,
) -> Path:
    """Write the tables of `audit_cohort`, replacing an earlier report. Returns the page's path."""
    folder = Path(folder).expanduser()
    earlier = earlier_files(folder)
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("rarestrat.headless", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    pages.filters["cell"] = _cell
    pictures = {name: _svg(figure) for name, figure in plot_audit(tables).items()}
    page = pages.get_template("report.html.jinja").render(
        tables=tables, pictures=pictures, settings=settings or {}, most=_ROWS_SHOWN
    )
    with results.staged(folder) as staging:
        (staging / PAGE).write_text(page, encoding="utf-8")
        for name, table in tables.items():
            inert = table.apply(lambda x: x if x.dtype.kind in "biuf" else x.map(_inert))
            inert.to_csv(staging / f"{name}.csv", index=False, float_format="%.6g")
        results.write_record(staging, _KIND, "full", settings or {})
    for name in earlier - {f"{name}.csv" for name in tables} - {PAGE}:
        (folder / name).unlink(missing_ok=True)
    return folder / PAGE


def earlier_files(folder: Path) -> set[str]:
    """Those of an earlier report. Any other file that a report might replace is an error."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file, and not a folder")
    record = results.read_record(folder) or {"figure": _KIND}
    names = {PAGE, *(f"{name}.csv" for name in _TABLES)}
    ours = (
        {PAGE, *(f"{name}.csv" for name in record["tables"])} & names
        if "tables" in record
        else set()
    )
    theirs = sorted(name for name in names - ours if (folder / name).exists())
    if theirs or record["figure"] != _KIND:
        raise ValueError(
            f"{folder / (theirs or [results.RECORD])[0]} is not from an audit, and is kept; "
            "choose another folder"
        )
    return ours


def _inert(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return "" if pd.isna(value) else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return f"{value:,}" if type(value) is int else str(value)


def _svg(figure: Figure) -> str:
    """Text is left to the browser, which has the fonts for any name."""
    buffer = io.BytesIO()
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "0"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
