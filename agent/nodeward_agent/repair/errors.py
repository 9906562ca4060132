"""The two ways in which a remedy does not succeed. Each message becomes the agent's answer."""


class RefusedError(Exception):
    """The remedy was not begun, and the host is as it was."""


class RemedyError(Exception):
    """The remedy was begun, and went wrong."""
