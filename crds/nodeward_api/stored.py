"""What the parts of a Node's record have in common."""

from typing import Annotated

from pydantic import ConfigDict, Field, with_config
from pydantic.alias_generators import to_camel

stored = with_config(ConfigDict(alias_generator=to_camel, strict=True))
NEVER = 2**36  # no number in a record reaches this
Number = Annotated[int, Field(ge=0, lt=NEVER)]
