"""Makes text from users and nodes safe to print."""

from nodeward_api.text import printable

__all__ = ["printable"]
