"""The `rarestrat` command."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from rarestrat import _validate
from rarestrat.headless import catalogue, results
from rarestrat.headless.lab import open_lab


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit with 0 if all is well, 1 if a figure or a check failed, and 2 on bad usage."""
    parser = _parser()
    options, others = parser.parse_known_args(arguments)
    try:
        if options.command == "lab":
            return open_lab(options.folder, others, options.app)
        if others:
            parser.error(f"unrecognized arguments: {' '.join(others)}")
        if options.command == "cache":
            return _cache(options.clear)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        return _audit(options) if options.command == "audit" else _figures(options)
    except (ValueError, OSError) as error:
        print(f"rarestrat: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("rarestrat: interrupted; unfinished results were not written", file=sys.stderr)
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="rarestrat", description="How population structure fakes rare-variant associations."
    )
    commands = parser.add_subparsers(dest="command", required=True)

    lab = commands.add_parser(
        "lab",
        help="open the notebooks in JupyterLab",
        epilog="Other options go to JupyterLab or Voila; write them as --port=8890.",
    )
    lab.add_argument(
        "folder", nargs="?", type=Path, metavar="DIR", help="work on a copy in this folder"
    )
    lab.add_argument("--app", action="store_true", help="serve them without code, through Voila")

    figures = commands.add_parser("figures", help="regenerate figures without a browser")
    add = figures.add_argument
    add("names", nargs="*", metavar="NAME", help="a figure, a paper or a notebook (default: all)")
    add("--scale", choices=catalogue.SCALES, default="quick", help="replicates (default: quick)")
    add("-p", nargs=2, action="append", default=[], metavar=("KEY", "VALUE"), help="a parameter")
    add("--out", type=Path, metavar="DIR", help="where to write (default: output/SCALE)")
    add("--check", action="store_true", help="test the numbers, and move every control")
    add("--jobs", type=int, default=1, metavar="N", help="notebooks at a time (default: 1)")
    add("--scheduler", metavar="ADDRESS", help="run simulations of genes on this Dask cluster")

    audit = commands.add_parser("audit", help="report on the stratification of your own cohort")
    add = audit.add_argument
    add("genotypes", nargs="+", metavar="GENOTYPES", help="VCF, BCF, PLINK 1 or PLINK 2 files")
    add("--samples", required=True, metavar="TABLE", help="a row for each person")
    add("--out", required=True, type=Path, metavar="DIR", help="where to write the report")
    add("--id", metavar="COLUMN", help="IDs (default: IID, or else the first column)")
    add("--group", metavar="COLUMN", help="groups (default: group, pop or population)")
    add("--trait", metavar="COLUMN", help="the trait (default: trait, phenotype or status)")
    add("--covariates", nargs="+", default=[], metavar="COLUMN", help="to adjust the trait for")
    add(
        "--coordinates",
        nargs=2,
        default=[],
        metavar=("X", "Y"),
        help="columns of places (default: x and y, or longitude and latitude)",
    )
    add("--regions", metavar="BED", help="genes to test (default: windows of 20 rare variants)")
    add("--cases", metavar="GROUP", help="the group of a mock study's cases")
    add("--controls", metavar="GROUP", help="the group of its external controls")
    add(
        "--external-share",
        type=float,
        default=0.5,
        metavar="SHARE",
        help="of its controls (default: 0.5)",
    )
    add("--seed", type=int, default=1, help="for shuffles and mock cohorts (default: 1)")

    cache = commands.add_parser("cache", help="show the place and the size of the cache")
    cache.add_argument("--clear", action="store_true", help="empty it")
    return parser


def _cache(clear: bool) -> int:
    from rarestrat import cache

    if clear:
        cache.clear_cache()
    print(f"{cache.cache_size() / 1e6:,.0f} MB in {cache.cache_folder()}")
    return 0


def _audit(options: argparse.Namespace) -> int:
    import rarestrat as rs
    from rarestrat.experiments.audit import mock_study, trait
    from rarestrat.headless.report import earlier_files
    from rarestrat.io.dataset import open_cohort
    from rarestrat.io.regions import read_regions

    settings = {k: v for k, v in vars(options).items() if k not in ("command", "out")}
    study = ("regions", "cases", "controls", "external_share", "seed")
    inputs = {k: v for k, v in settings.items() if k not in study}
    # Refuse what can be refused before the genotypes are read.
    earlier_files(out := options.out.expanduser())
    people = open_cohort(**inputs)[1]
    mock_study.designed(people, options.cases, options.controls, options.external_share)
    trait.require_testable(people)
    if options.regions:
        read_regions(options.regions)
    tables = rs.audit_cohort(rs.read_cohort(**inputs), **{name: settings[name] for name in study})
    page = rs.write_report(tables, out, settings)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    print(*tables["verdict"]["text"], sep="\n  ")
    if coding := people.columns.get("trait's coding"):
        print(f"The trait's coding: {coding}.")
    print(f"The report is {page}")
    return 0


def _figures(options: argparse.Namespace) -> int:
    jobs = _validate.whole_number("--jobs", options.jobs, 1)
    out = options.out or Path("output", options.scale)
    notebooks, overrides = catalogue.figure_notebooks(options.names), dict(options.p)
    catalogue.check_overrides(notebooks, overrides)
    plan = {notebook: notebook.parameters(options.scale, overrides) for notebook in notebooks}
    for notebook, parameters in plan.items():
        results.protect_paper_run(notebook.folder(out), options.scale, parameters)

    if options.scheduler:
        from rarestrat.experiments import chunks

        with chunks.workers(options.scheduler):  # fail now, not in every notebook
            os.environ[chunks.SCHEDULER_VARIABLE] = options.scheduler

    # Papermill is slow to import, so bad input is refused first.
    from tqdm import tqdm

    from rarestrat.headless.runner import Runner

    failures = 0
    with closing(Runner(out, options.scale, options.check).run(plan, jobs)) as outcomes:
        for outcome in outcomes:
            failures += bool(outcome.problems)
            verdict = "FAILED" if outcome.problems else "ok"
            if outcome.claims:
                verdict += (
                    f", {outcome.claims - len(outcome.problems)} of {outcome.claims} claims hold"
                )
            tqdm.write(f"{outcome.notebook.name}: {verdict} ({outcome.seconds:.1f} s)")
            for problem in outcome.problems:
                tqdm.write(f"  {problem}")
    print(f"{len(plan) - failures} of {len(plan)} figures ok, in {out}")
    return 1 if failures else 0
