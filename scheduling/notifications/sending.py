"""Send one message through Apprise, without its URL reaching a log or an error."""

import logging
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from sessions_app.text import one_line, storable

if TYPE_CHECKING:
    from apprise import NotifyBase

TIMEOUT_SECONDS = 30
LONGEST_TITLE = 200
NOT_A_URL = (
    "Apprise can't read this URL. It should be like mailtos://user:password@example.com, "
    "slack://A/B/C, tgram://bot-token/chat-id or ntfys://host/topic."
)
# The parts of a network error that say what happened. The rest of it quotes the address.
NETWORK_CAUSE = re.compile(
    r"\[Errno -?\d+\] [A-Za-z ]+|\[SSL: \w+\]|timed out|\(\d{3}, b['\"].*|\w+ extension not supported"
    r"|Connection (?:unexpectedly closed|aborted)"
)
# What would ping people, or pass for an encoded mail header.
LIVE_MARK = re.compile(
    r"@(?=everyone|here)|\B@(?=channel|all\b)|(?<=<)@|=(?=\?[\w-]+\?[bq]\?)", re.IGNORECASE
)


class SendError(Exception):
    """The message names the cause, and holds no part of the URL."""


def send(url: str, title: str, body: str) -> None:
    """Send plain text, which Apprise escapes for each service. It takes TIMEOUT_SECONDS at most."""
    import apprise

    service = _load(url)
    title = _inert(one_line(title, LONGEST_TITLE))
    with apprise.Apprise(service).notify(
        title=title,
        # A service that has no titles is sent this one in the body.
        body=_fitted(_inert(body), service.body_maxlen - len(title) - 10),
        body_format=apprise.NotifyFormat.TEXT,
        timeout=TIMEOUT_SECONDS,
        log_level=logging.DEBUG,
    ) as result:
        if result.timeout_count:
            raise SendError(f"{service.service_name} did not answer within {TIMEOUT_SECONDS} seconds.")
        if not result:
            cause = _cause([(entry.level, entry.message) for entry in result.logs()])
            raise SendError(_without_url(cause, url) or f"{service.service_name} did not take the message.")


def service_of(url: str) -> str:
    """The name of the service that a URL leads to, such as "Slack". Raises SendError if there is none."""
    return str(_load(url).service_name)


def _load(url: str) -> "NotifyBase":
    import apprise

    # Both libraries log addresses. Apprise's records still reach the result, which is where causes come from.
    for name in ("apprise", "urllib3"):
        logging.getLogger(name).propagate = False
    logging.getLogger("apprise").setLevel(logging.DEBUG)

    asset = apprise.AppriseAsset()
    asset.app_id = asset.app_desc = "Meanwhile"
    # Otherwise each message has its reader fetch Apprise's logo from a third party.
    asset.image_url_mask = asset.image_url_logo = ""
    try:
        service = apprise.Apprise.instantiate(url.strip(), asset=asset)
    except ValueError:
        service = None
    if service is None:
        raise SendError(NOT_A_URL)
    # With ?optional=yes Apprise would call a failure a success.
    service.optional = False
    return service


def _inert(text: str) -> str:
    return LIVE_MARK.sub("\\g<0>\u200b", text)


def _fitted(body: str, room: int) -> str:
    """Shorten the text but keep the link on its last line, which Apprise would cut off."""
    text, _, link = body.rpartition("\n")
    return body if len(body) <= room or len(link) + 2 > room else f"{text[: room - len(link) - 2]}…\n{link}"


def _cause(log: Sequence[tuple[str, str]]) -> str:
    warnings = [message for level, message in log if level in {"WARNING", "ERROR"}]
    details = [NETWORK_CAUSE.search(message) for _, message in log if message.startswith("Socket Exception")]
    parts = [*warnings[:1], *[found[0] for found in details if found][:1]]
    return ": ".join(part.rstrip(". ") for part in parts)


def _without_url(text: str, url: str) -> str:
    """Hide every part of the URL but its options' names, because even the host may be a key."""
    values = re.sub(r"[?&][^=&]*=", "/", url.strip().partition("://")[2])
    parts = {
        form for part in re.split(r"[/:@,#]", values) for form in (part, unquote(part), quote(unquote(part)))
    }
    for part in sorted(filter(None, parts), key=len, reverse=True):
        pattern = re.escape(part) if len(part) >= 6 else rf"(?<!\w){re.escape(part)}(?!\w)"
        text = re.sub(pattern, "…", text, flags=re.IGNORECASE)
    return storable(one_line(text, 300))
