"""The environment of the programs that agents start."""

import os
from collections.abc import Mapping

# What a program needs to find its files, speak the user's language and reach the network.
INHERITED = frozenset(
    {
        *("HOME", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER"),
        *("LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "LC_MESSAGES"),
        *("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR", "XDG_STATE_HOME"),
        *("NODE_EXTRA_CA_CERTS", "SSL_CERT_DIR", "SSL_CERT_FILE"),
    }
)
PROXIES = frozenset({"all_proxy", "http_proxy", "https_proxy", "no_proxy"})


def child_environment(extra: Mapping[str, str]) -> dict[str, str]:
    """The harmless part of our environment, and `extra`. A proxy with a password in it is a secret too."""
    return {
        name: value
        for name, value in os.environ.items()
        if name in INHERITED or (name.lower() in PROXIES and "@" not in value)
    } | dict(extra)
