"""Makes Jupyter's "python3" kernel mean this interpreter, whatever else is registered."""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

KERNEL = "python3"


@contextmanager
def private_jupyter_path() -> Iterator[Path]:
    """A temporary Jupyter data folder, whose kernels/ holds only this interpreter."""
    with tempfile.TemporaryDirectory(prefix="rarestrat-jupyter-") as folder:
        kernel = Path(folder, "kernels", KERNEL)
        kernel.mkdir(parents=True)
        specification = {
            "argv": [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"],
            "display_name": "Python 3 (rarestrat)",
            "language": "python",
        }
        (kernel / "kernel.json").write_text(json.dumps(specification))
        yield Path(folder)


def jupyter_environment(private: Path) -> dict[str, str]:
    """Environment variables under which a Jupyter server finds that kernel first."""
    environment = dict(os.environ)
    search = [str(private), *filter(None, [environment.get("JUPYTER_PATH")])]
    environment["JUPYTER_PATH"] = os.pathsep.join(search)
    if not os.access(Path.home(), os.W_OK):
        for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR"):
            environment.setdefault(name, str(private / name.lower()))
    return environment
