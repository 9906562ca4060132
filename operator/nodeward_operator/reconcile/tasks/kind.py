"""What differs between one kind of task and another."""

from typing import Protocol

from nodeward_api.cluster import Json
from nodeward_api.record import NodeTask
from nodeward_operator.policy import Node, TaskState


class BlockedError(Exception):
    """The object cannot be made. The message names the cause and the fix."""


class TaskKind(Protocol):
    async def path(self, task: NodeTask) -> str:
        """The collection that the object is in."""

    async def find(self, node: Node, task: NodeTask) -> Json | None:
        """This task's own object, if it exists."""

    async def build(self, node: Node, task: NodeTask) -> Json:
        """A new object, from the task's template."""

    def state_of(self, body: Json) -> tuple[TaskState, str]:
        """How the object is doing, with a message."""

    def is_spent(self, body: Json) -> bool:
        """True if it ended without a result, and a new one is worth a try by now."""
