"""Runs figure notebooks through papermill. A figure's files appear whole or not at all."""

import contextlib
import logging
import os
import re
import threading
import uuid
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from tqdm import tqdm

from rarestrat.headless import results
from rarestrat.headless.catalogue import OUTPUT_PARAMETER, FigureNotebook
from rarestrat.headless.kernel import KERNEL, private_jupyter_path

_EXERCISE = "from rarestrat.views.explorer import exercise_explorers\n\nexercise_explorers()"


class NotebookError(Exception):
    """A notebook, or a widget in it, raised an error."""


@dataclass(frozen=True)
class Outcome:
    notebook: FigureNotebook
    seconds: float
    problems: list[str]
    claims: int = 0


class Runner:
    """Regenerates figures under `out`; with `check`, it also tests their numbers and controls."""

    def __init__(self, out: Path, scale: str, check: bool) -> None:
        self._out, self._scale, self._check = out, scale, check
        self._kernels: list[AsyncKernelManager] = []
        self._stopping = threading.Event()

    def run(self, plan: Mapping[FigureNotebook, dict[str, Any]], jobs: int) -> Generator[Outcome]:
        """Yield an outcome for each notebook, in order. Ctrl-C kills those under way."""
        books = {notebook: self._prepared(notebook) for notebook in plan}
        cells = sum(len(book.cells) + 1 for book in books.values())  # papermill adds one
        # Kernels are driven from threads, where nbclient leaves Ctrl-C to this one.
        with (
            private_jupyter_path() as self._private,
            tqdm(total=cells, unit="cell", leave=False, disable=None) as self._progress,
            ThreadPoolExecutor(jobs) as pool,
        ):
            try:
                yield from pool.map(self._regenerate, plan, books.values(), plan.values())
            finally:
                self._stop()

    def _prepared(self, notebook: FigureNotebook) -> nbformat.NotebookNode:
        book = nbformat.read(notebook.path, as_version=4)
        if self._check:
            book.cells.append(nbformat.v4.new_code_cell(_EXERCISE))
        return book

    def _regenerate(
        self, notebook: FigureNotebook, book: nbformat.NotebookNode, parameters: dict[str, Any]
    ) -> Outcome:
        started = perf_counter()
        self._progress.set_description(notebook.name)
        try:
            with results.staged(notebook.folder(self._out)) as staging:
                self._execute(book, parameters, staging / f"{notebook.name}.ipynb")
                results.write_record(staging, notebook.name, self._scale, parameters)
                # Before the move, which may replace the very tables to be compared with.
                problems, claims = _checked(notebook, staging) if self._check else ([], 0)
        except NotebookError as error:
            problems, claims = [str(error)], 0
        return Outcome(notebook, perf_counter() - started, problems, claims)

    def _execute(self, book: nbformat.NotebookNode, parameters: dict[str, Any], path: Path) -> None:
        kernels = KernelSpecManager(kernel_dirs=[str(self._private / "kernels")])
        started = self._kernels
        # Sockets in a private folder need no port, and no other user can listen to them.
        sockets = {"transport": "ipc", "ip": str(self._private / uuid.uuid4().hex[:8])}

        class OwnKernel(AsyncKernelManager):
            def __init__(self, **options: Any) -> None:
                options |= sockets if os.name == "posix" else {}
                super().__init__(kernel_spec_manager=kernels, **options)
                started.append(self)

        def on_cell_start(**_: Any) -> None:
            if self._stopping.is_set():
                raise NotebookError("interrupted")
            self._progress.update()

        try:
            done = papermill.execute_notebook(
                book,
                str(path),
                parameters={**parameters, OUTPUT_PARAMETER: str(path.parent.resolve())},
                kernel_name=KERNEL,
                progress_bar=False,
                request_save_on_cell_execute=False,
                shutdown_kernel="immediate",  # an explorer may still be sharpening
                kernel_manager_class=OwnKernel,
                on_cell_start=on_cell_start,
            )
        except papermill.PapermillExecutionError as error:
            raise NotebookError(_explained(error.ename, error.evalue, error.traceback)) from None
        except DeadKernelError:
            raise NotebookError("the kernel died; it may have run out of memory") from None
        for error_output in _errors_in_widgets(done):
            explanation = _explained(
                *(error_output[key] for key in ("ename", "evalue", "traceback"))
            )
            raise NotebookError(f"in a widget: {explanation}")

    def _stop(self) -> None:
        self._stopping.set()
        logging.getLogger("papermill").setLevel(logging.CRITICAL)
        for manager in self._kernels:
            with contextlib.suppress(AttributeError):  # not started yet, or already gone
                manager.provisioner.process.kill()  # type: ignore[union-attr]


def _checked(notebook: FigureNotebook, folder: Path) -> tuple[list[str], int]:
    from rarestrat.checks import figure_claims
    from rarestrat.checks.stored import stored_claims

    try:
        tables = results.load_tables(folder)
        claims = figure_claims(notebook.name, tables)
        if results.read_record(notebook.stored):
            claims += stored_claims(tables, results.load_tables(notebook.stored))
    except ValueError as error:
        return [f"cannot be checked: {error}"], 0
    return [claim.complaint for claim in claims if not claim.holds], len(claims)


def _errors_in_widgets(book: nbformat.NotebookNode) -> Iterator[Mapping[str, Any]]:
    """Output widgets swallow errors, which then show only in the notebook's metadata."""
    for saved in book.metadata.get("widgets", {}).values():
        for widget in saved["state"].values():
            outputs = widget["state"].get("outputs", [])
            yield from (output for output in outputs if output["output_type"] == "error")


def _explained(name: str, message: str, traceback: Sequence[str]) -> str:
    """Bad input explains itself; any other error needs its traceback."""
    if name == "ValueError":
        return message
    return f"{name}: {message}\n" + re.sub(r"\x1b\[[0-9;]*m", "", "\n".join(traceback))
