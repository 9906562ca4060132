"""Lets a command go on without what the user may not read."""

from collections.abc import Iterator
from contextlib import contextmanager

from nodeward_api.api_errors import ApiError


@contextmanager
def noting_forbidden(what: str, unread: dict[str, str]) -> Iterator[None]:
    """Ends the block at a 403, and keeps its message in `unread[what]`."""
    try:
        yield
    except ApiError as error:
        if error.status != 403:
            raise
        unread[what] = str(error)
