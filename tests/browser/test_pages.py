import pytest

from tests.browser.browsing import PHONE, example_pages, fill_with_examples, sign_in
from tests.support.cluster import Cluster

OVERFLOWING = (
    "[document.documentElement, document.querySelector('main')].some(e => e.scrollWidth > e.clientWidth)"
)


@pytest.fixture(scope="module")
def examples(browser, tmp_path_factory, model_server):
    cluster = Cluster("embedded", tmp_path_factory.mktemp("examples"))
    fill_with_examples(cluster, model_server.origin)
    with cluster:
        yield cluster


@pytest.mark.parametrize("look", [{}, {**PHONE, "color_scheme": "dark"}], ids=["light desktop", "dark phone"])
def test_every_page_is_accessible_and_fits_its_screen(visit, examples, audit, look):
    page = visit(examples, **look)
    sign_in(page, examples)
    for path in example_pages(examples).values():
        assert page.goto(path).ok
        audit(page)
        assert not page.evaluate(OVERFLOWING), path
