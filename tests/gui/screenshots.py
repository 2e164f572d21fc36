"""The pictures in the docs, taken from the running demo by `tools/screenshots`."""

import json
import os
import subprocess
import tempfile
from itertools import takewhile

from playwright.sync_api import expect

from tests.gui.browser import ROOT, Visitor, button, chromium, region
from tests.harness import CLI


def take_pictures(page):
    button(page, "Accept").click()
    # By now a check has failed and its task was repaired, and the last tasks are to come.
    expect(region(page, "Running")).to_contain_text("Add --format")
    expect(region(page, "Running")).to_contain_text("Working")
    # With its requests left unanswered, the page holds still for both pictures.
    page.route("**/v1/**", lambda route: None)
    for scheme, name in (("light", "demo.png"), ("dark", "demo-dark.png")):
        page.emulate_media(color_scheme=scheme)
        page.screenshot(path=ROOT / "docs" / name)


def main():
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        command, env = [*CLI, "demo", "--no-browser", "--json"], os.environ | {"TMPDIR": folder}
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as demo:
            try:
                printed = "".join(takewhile(lambda line: line != "}\n", demo.stdout)) + "}"
                size = {"width": 1480, "height": 760}
                visitor = Visitor(browser, viewport=size, device_scale_factor=1.5)
                take_pictures(visitor.visit(json.loads(printed)["url"]))
            finally:
                demo.terminate()


if __name__ == "__main__":
    main()
