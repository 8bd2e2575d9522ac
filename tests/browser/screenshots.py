"""Pictures of the panel, from example data.

python -m tests.browser.screenshots          # docs/images/home.png
python -m tests.browser.screenshots FOLDER   # every page: empty and full, light and dark, desktop and phone
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.browser.browsing import DESKTOP, PHONE, chromium, example_pages, fill_with_examples, sign_in
from tests.support.cluster import Cluster
from tests.support.model import ModelServer
from tests.support.template import ROOT

EMPTY_PAGES = {
    "home": "/",
    "welcome": "/welcome",
    "new": "/new",
    "results": "/results",
    "schedules": "/schedules",
    "sessions": "/sessions",
    "channels": "/settings/channels",
    "spend": "/settings/spend",
    "missing": "/schedules/gone",
    "404": "/nowhere",
    "used-link": "/link",
}
LABEL = """() => {
    const label = '<span class="tag warn">Example data</span>';
    document.querySelector(".pane-head .grow").insertAdjacentHTML("afterend", label);
}"""


def home(browser, cluster):
    page = browser.new_page(viewport={"width": 1280, "height": 760}, device_scale_factor=1.5)
    sign_in(page, cluster)
    page.goto(cluster.url + example_pages(cluster)["home"])
    page.evaluate(LABEL)
    page.screenshot(path=ROOT / "docs/images/home.png")


def shoot(page, folder, device, name):
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        page.screenshot(path=folder / f"{device}-{scheme}-{name}.png")


def every_page(browser, cluster, pages, folder):
    for device, options in {"desktop": DESKTOP, "phone": PHONE}.items():
        page = browser.new_page(**options)
        page.goto(f"{cluster.url}/sign-in")
        shoot(page, folder, device, "sign-in")
        sign_in(page, cluster)
        for name, path in pages.items():
            assert page.goto(cluster.url + path).status < 500, cluster.logs()
            shoot(page, folder, device, name)
        page.close()


def main(folder=None):
    with TemporaryDirectory() as work, ModelServer() as model, chromium() as browser:
        full = Cluster("embedded", Path(work, "full"))
        fill_with_examples(full, model.origin)
        with full:
            if folder is None:
                home(browser, full)
                return
            every_page(browser, full, example_pages(full), Path(folder, "full"))
        with Cluster("embedded", Path(work, "empty")) as empty:
            every_page(browser, empty, EMPTY_PAGES, Path(folder, "empty"))


if __name__ == "__main__":
    main(*sys.argv[1:])
