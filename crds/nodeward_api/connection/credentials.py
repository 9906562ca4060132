"""Turns a kubeconfig's user into what each request carries."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from kubernetes.aio.client.configuration import Configuration

from nodeward_api.cluster import Json

_TOKEN_AGE = 5.0
# With any of these, kubectl does not run the user's exec plugin.
_STATIC = {"token", "tokenFile", "username", "client-certificate", "client-certificate-data"}

Refresh = Callable[[Configuration], Awaitable[None]]


def needs_plugin(user: Json) -> bool:
    return "exec" in user and not _STATIC & user.keys()


def impersonation_headers(user: Json) -> list[tuple[str, str]]:
    """The headers for `as`, `as-uid`, `as-groups` and `as-user-extra`. A name can repeat."""
    headers = [("Impersonate-Group", group) for group in user.get("as-groups", ())]
    for key, values in user.get("as-user-extra", {}).items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    if "as-uid" in user:
        headers.append(("Impersonate-Uid", user["as-uid"]))
    if "as" in user:
        headers.append(("Impersonate-User", user["as"]))
    elif headers:
        raise ValueError("its user has as-groups, as-uid or as-user-extra, but no `as`")
    return headers


def set_token(configuration: Configuration, token: str) -> None:
    if token:
        configuration.api_key["BearerToken"] = f"Bearer {token}"


def from_token_file(user: Json) -> Refresh:
    """Reads `tokenFile`, which beats `token`. The last token stays while the file is replaced."""
    path = Path(user["tokenFile"])
    first = user.get("token") or path.read_text().strip()

    async def refresh(configuration: Configuration) -> None:
        if "BearerToken" not in configuration.api_key:
            set_token(configuration, first)
        with suppress(OSError):
            set_token(configuration, path.read_text().strip())

    return refresh


def now_and_then(refresh: Refresh) -> Refresh:
    """Limits a refresh to one in every few seconds. The client asks before each request."""
    refreshed_at = time.monotonic()

    async def limited(configuration: Configuration) -> None:
        nonlocal refreshed_at
        if time.monotonic() - refreshed_at > _TOKEN_AGE:
            refreshed_at = time.monotonic()
            await refresh(configuration)

    return limited
