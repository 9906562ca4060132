"""Text from users and nodes stays text on a terminal."""


def printable(text: str) -> str:
    """One line, with control and direction-changing characters shown as escapes."""
    return "".join(
        char if char.isprintable() else char.encode("unicode_escape").decode() for char in text
    )
