"""What differs between one kind of errand and another."""

from typing import Protocol

from nodeward_api.cluster import Json
from nodeward_api.record import Errand
from nodeward_operator.policy import ErrandState, Node


class BlockedError(Exception):
    """The object cannot be made. The message names the cause and the fix."""


class ErrandKind(Protocol):
    async def path(self, errand: Errand) -> str:
        """The collection that the object is in."""

    async def find(self, node: Node, errand: Errand) -> Json | None:
        """This errand's own object, if it exists."""

    async def build(self, node: Node, errand: Errand) -> Json:
        """A new object, from the errand's template."""

    def state_of(self, body: Json) -> tuple[ErrandState, str]:
        """How the object is doing, with a message."""

    def is_spent(self, body: Json) -> bool:
        """True if it ended without a result, and a new one is worth a try by now."""
