"""`rarestrat lab` on loopback, and a Chromium page on it."""

import os
import secrets
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

from playwright.sync_api import expect

from commands import COMMAND

PATIENCE = 120_000  # milliseconds; a first run compiles


def launch_chromium(playwright):
    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    return playwright.chromium.launch(executable_path=path)


@contextmanager
def lab_server(folder, app=False):
    """Yield the address and token. The user's own python3 kernel is broken, and must lose."""
    theirs = folder / "jupyter/kernels/python3"
    theirs.mkdir(parents=True)
    (theirs / "kernel.json").write_text('{"argv": ["false"], "language": "python"}')
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    token = secrets.token_hex()
    environment = os.environ | {
        "JUPYTER_TOKEN": token,
        "JUPYTER_DATA_DIR": str(folder / "jupyter"),
        "JUPYTER_CONFIG_DIR": str(folder / "config"),
        "JUPYTER_PREFER_ENV_PATH": "0",
    }
    options = [
        "--no-browser",
        "--ip=127.0.0.1",
        f"--port={port}",
        "--LabApp.expose_app_in_browser=True",
        "--LabApp.news_url=None",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    if app:
        options = ["--app", "--no-browser", f"--port={port}"]
    log = folder / "server.log"
    command = [*COMMAND, "lab", str(folder / "work"), *options]
    with log.open("w") as output:
        server = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
    try:
        while "is running at" not in log.read_text():
            assert server.poll() is None, log.read_text()
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}", token
    finally:
        server.terminate()
        server.wait(30)


class LivePage:
    """A notebook that has been run to its explorer. Voila runs its pages itself."""

    def __init__(self, browser, address, token, path=""):
        self.page = page = browser.new_page(viewport={"width": 1440, "height": 860})
        page.set_default_timeout(PATIENCE)
        page.route(lambda url: not url.startswith((address, "blob:")), lambda route: route.abort())
        page.goto(f"{address}/{path}?token={token}&reset")
        if not path.startswith("voila"):
            page.wait_for_function(
                "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status"
                " === 'idle'"
            )
            page.evaluate("window.jupyterapp.commands.execute('notebook:run-all-cells')")
        self.explorer = page.locator(".widget-box:has(.widget-image)").first
        self.picture = self.explorer.locator(".widget-image")
        self.explorer.scroll_into_view_if_needed()

    def control(self, name):
        return self.explorer.locator(f".widget-inline-hbox:has(> label:text-is('{name}'))")

    def settled(self, *texts):
        """Wait until the label says so and the run is done; return the picture's pixels."""
        for text in (*texts, "Done."):
            expect(self.explorer).to_contain_text(text, timeout=PATIENCE)
        self.page.wait_for_function("document.querySelector('.widget-image').complete")
        return self.picture.evaluate(
            """image => {
                const canvas = document.createElement('canvas');
                [canvas.width, canvas.height] = [image.naturalWidth, image.naturalHeight];
                canvas.getContext('2d').drawImage(image, 0, 0);
                return canvas.toDataURL();
            }"""
        )

    def drag(self, name, pixels):
        handle = self.control(name).locator(".noUi-handle")
        handle.hover()
        box = handle.bounding_box()
        self.page.mouse.down()
        self.page.mouse.move(box["x"] + pixels, box["y"], steps=5)
        self.page.mouse.up()

    def press(self, button):
        self.explorer.get_by_role("button", name=button).click()
