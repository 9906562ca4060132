"""Text from nodes and users, made safe to show."""


def printable(text: str) -> str:
    """Spells out control characters, so that they cannot steer a terminal or forge a line."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
