"""What differs between one kind of task and another."""

from typing import Protocol

from nodeward_api.api_errors import ApiError
from nodeward_api.cluster import Json
from nodeward_api.record import NodeTask
from nodeward_operator.policy import Node, TaskState, TaskStatus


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

    def stop_request(self, body: Json) -> Json | None:
        """The patch that tells its controller to stop, before an unfinished one is deleted."""


def blocked(task: NodeTask, error: ApiError | BlockedError) -> TaskStatus:
    """The status for an error that lasts. One that a retry may end is raised again."""
    message = str(error)
    if isinstance(error, ApiError):
        if not (error.denied or error.from_webhook or error.status == 404):
            raise error
        if error.lacks_a_right:
            message += "; give the operator that right"
    return TaskStatus(task.name, TaskState.BLOCKED, message)
