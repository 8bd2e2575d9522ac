"""Untrusted Markdown as safe HTML: no raw HTML, no images, and links only to the web and to mail."""

import re
from functools import cache, lru_cache

from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from sessions_app.agents.protocol import NO_REPLY

# The inbox and the chat cut a longer text here, with a link to the whole on its run's page.
EXCERPT = 12_000
# Beyond this, text is shown as it is: parsing it would hold up the page.
LONGEST = 50_000
SAFE_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)
BLOCK_MARKS = re.compile(r"(?:^|(?<=[ “]))(?:#{1,6} |```\w*)|^[-*>] |\|(?: ?:?-+:? ?\|)+", re.MULTILINE)
# What is left of a link, or of a pair of marks, whose end was cut off.
CUT_END = re.compile(r"(?:\[([^\[\]]*)\]\([^)]*|[*`]{1,3})(?=…$)")
CUT_MARK = re.compile(r"(?<![^\s(])(?:\*{1,3}|~~|`)(?=[^\s*])")
FINDING = re.compile(r"(?<=: “).*(?=”$)", re.MULTILINE)


class Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(SAFE_LINK.match(url))


@lru_cache(maxsize=256)
def to_html(text: str) -> SafeString:
    return SafeString(_parser().render(text))


def to_plain(line: str) -> str:
    """A one-line summary without its marks."""
    if line == NO_REPLY:
        return "Nothing to report."
    inline = CUT_END.sub(r"\1", " ".join(BLOCK_MARKS.sub("", line).split()))
    tokens = _parser().parseInline(inline)[0].children or []
    return "".join(_text_of(token, is_cut=line.endswith("…")) for token in tokens) or line


def with_plain_findings(digest: str) -> str:
    """A digest quotes summaries, whose marks mean nothing once they are on one line and cut short."""
    return FINDING.sub(lambda found: to_plain(found[0]), digest)


def _text_of(token: Token, *, is_cut: bool) -> str:
    return CUT_MARK.sub("", token.content) if is_cut and token.type == "text" else token.content


@cache
def _parser() -> MarkdownIt:
    parser = Parser("js-default", {"breaks": True, "linkify": True, "maxNesting": 20}).disable("image")
    assert parser.linkify is not None
    parser.linkify.set({"fuzzy_link": False})
    parser.core.ruler.push("restyle", _restyle_all)
    return parser


def _restyle_all(state: StateCore) -> None:
    for block in state.tokens:
        for token in [block, *(block.children or [])]:
            _restyle(token)


def _restyle(token: Token) -> None:
    if token.type == "link_open":
        token.attrs |= {"rel": "noopener noreferrer nofollow", "target": "_blank"}
    elif token.type in {"heading_open", "heading_close"}:
        token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
    elif token.type == "table_open":
        token.attrs["tabindex"] = 0
    elif style := token.attrs.pop("style", None):
        # The content security policy allows no inline style.
        token.attrs["class"] = str(style).removeprefix("text-align:")
