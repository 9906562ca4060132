"""Splits an ssh_config file into keywords and arguments, as OpenSSH does."""

import re
from dataclasses import dataclass
from pathlib import Path

from nodeward_api.errors import NodewardError
from nodeward_api.textfile import read_text

_SETTING = re.compile(r"(\w+)(?:\s*=\s*|\s+)([^\s=].*)", re.A)
# These take the rest of the line as it is, for a shell.
_COMMANDS = ("proxycommand", "localcommand", "remotecommand", "knownhostscommand")
_QUOTES = ("'", '"')


@dataclass(frozen=True, slots=True)
class ConfigLine:
    place: str  # the file and the line number, for messages
    keyword: str  # in lower case
    arguments: tuple[str, ...]


def read_lines(path: Path) -> list[ConfigLine]:
    lines = []
    for number, raw in enumerate(read_text(path).splitlines(), 1):
        if not (line := raw.strip()) or line.startswith("#"):
            continue
        place = f"{path}: line {number}"
        found = None if "\0" in line else _SETTING.fullmatch(line)
        keyword, rest = (found[1].lower(), found[2]) if found else ("", "")
        arguments = (rest,) if keyword in _COMMANDS else _split(rest)
        if not arguments:
            raise NodewardError(f"{place} is not a keyword and a value; correct it")
        lines.append(ConfigLine(place, keyword, arguments))
    return lines


def _split(text: str) -> tuple[str, ...]:
    """Returns the words up to a comment, without their quotes, or none if a quote is left open."""
    words: list[str] = []
    quote, between_words = "", True
    for piece in re.findall(r"""\\["'\\ ]|.""", text):  # an escape, or one character
        if not quote and piece in (" ", "\t"):
            between_words = True
            continue
        if between_words:
            if piece == "#":
                break
            words.append("")
            between_words = False
        if piece == quote:
            quote = ""
        elif not quote and piece in _QUOTES:
            quote = piece
        else:
            words[-1] += piece if quote and piece == "\\ " else piece[-1]
    return () if quote else tuple(words)
