"""What comes from outside stays text, and breaks nothing."""

import pytest
from django.test import Client

from scheduling.panel.markdown import to_html, to_plain


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script><img src=x onerror=alert(1)>",
        "[a](javascript:alert(1)) [b](JaVaScRiPt&#58;alert(1)) <javascript:alert(1)> [c](data:text/html,x)",
        "[a](/schedules/x/delete) [b](//example.com)",
        "![a](data:image/png;base64,AAAA)",
    ],
)
def test_markdown_makes_no_element_of_html_or_of_an_unsafe_link(text):
    assert "<" not in to_html(text).removeprefix("<p>").removesuffix("</p>\n")


def test_a_remote_image_is_only_a_link():
    html = to_html("![chart](https://example.com/a.png)")
    assert "<img" not in html
    assert 'href="https://example.com/a.png" rel="noopener noreferrer nofollow"' in html


def test_a_table_is_aligned_without_inline_style():
    assert '<td class="right">1</td>' in to_html("| a |\n| -: |\n| 1 |")


def test_a_summary_loses_its_marks_but_not_its_text():
    assert (
        to_plain("## News **big** `x` [link](https://example.com) 2 * 3 <b>") == "News big x link 2 * 3 <b>"
    )


@pytest.mark.parametrize(
    ("summary", "shown"),
    [
        ("**One.** 2. **SQLite in produc…", "One. 2. SQLite in produc…"),
        ("Run `make te…", "Run make te…"),
        ("It is **up*…", "It is up…"),
        ("See [the notes](https://exam…", "See the notes…"),
        ("2 * 3, 2 ** 3, a*b, `*args` and [1, 2…", "2 * 3, 2 ** 3, a*b, *args and [1, 2…"),
        ("Pass **kwargs", "Pass **kwargs"),
        ("| a | b | | --- | --: | | 1 | 2 |", "| a | b | | 1 | 2 |"),
    ],
)
def test_a_summary_that_was_cut_keeps_no_half_of_a_mark(summary, shown):
    assert to_plain(summary) == shown


@pytest.mark.parametrize("junk", ["\0", "9" * 30, "-1", "²"])
def test_junk_in_an_address_is_never_a_server_error(panel, agent, junk):
    session = panel.post("/sessions/open").url
    names = "q open shown before since upto status kind agent service starter"
    for path in ["/", "/results", "/schedules", "/sessions", session, "/new", "/welcome", "/settings/tokens"]:
        assert panel.get(path, dict.fromkeys(names.split(), junk)).status_code == 200
    for path in [
        "/schedules/",
        "/runs/",
        "/sessions/",
        "/settings/agents/",
        "/new?copy=",
        "/results?schedule=",
    ]:
        assert panel.get(path + junk).status_code == 404
    assert panel.post("/inbox/read", {"cursor": junk}).status_code == 302


@pytest.mark.parametrize(
    "elsewhere", ["https://example.com/", "//example.com", "/\\example.com", "javascript:1"]
)
def test_a_button_never_leads_off_the_site(panel, elsewhere):
    assert panel.post("/inbox/undo", {"next": elsewhere}).url == "/"


def test_error_pages_say_what_to_do(client, db):
    assert "MEANWHILE_URL" in client.get("/", headers={"Host": "elsewhere.example"}).text
    assert "There is no such page" in client.get("/nowhere").text
    assert "gone stale" in Client(enforce_csrf_checks=True).post("/sign-in").text
