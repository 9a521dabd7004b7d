"""Opening the notebooks in JupyterLab, or without their code in Voila."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from rarestrat.headless import catalogue
from rarestrat.headless.kernel import jupyter_environment, private_jupyter_path

START_PAGE = "notebooks/00_start_here.ipynb"


def open_lab(folder: Path | None, options: Sequence[str], app: bool = False) -> int:
    """Serve `folder` until the user stops the server, and return its exit code."""
    if folder is None:
        folder = Path("rarestrat-notebooks") if catalogue.INSTALLED else catalogue.ROOT
    copy_notebooks(folder)
    command = [sys.executable, "-m", *(_voila if app else _jupyterlab)(folder.resolve())]
    with private_jupyter_path() as private:
        server = subprocess.Popen([*command, *options], env=jupyter_environment(private))
        # The terminal sends Ctrl-C to the server too, which asks before it stops.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, lambda *_: server.terminate())
        return server.wait()


def _jupyterlab(root: Path) -> list[str]:
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0  # as in most containers
    places = [f"--ServerApp.root_dir={root}", f"--LabApp.default_url=/lab/tree/{START_PAGE}"]
    return ["jupyterlab", *places, *["--allow-root"] * as_root]


def _voila(root: Path) -> list[str]:
    return ["voila", str(root)]


def copy_notebooks(folder: Path) -> None:
    """Add the notebooks, stored figures and manual that `folder` lacks. Nothing is overwritten."""
    for pattern in ("notebooks/**/[!.]*.ipynb", "figures/*/*/*.*", "docs/*.md"):
        for source in catalogue.ROOT.glob(pattern):
            target = folder / source.relative_to(catalogue.ROOT)
            if not target.exists() and source.parent.name != ".ipynb_checkpoints":
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, target)
