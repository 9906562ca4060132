"""The ways in which a call to the API server fails."""

from collections.abc import Mapping
from typing import Any

from nodeward_api.errors import NodewardError


class UnreachableError(NodewardError):
    """The API server gave no answer. A write may or may not have happened."""


class ApiError(NodewardError):
    """The API server answered with an error."""

    def __init__(
        self,
        status: int,
        message: str,
        *,
        retry_after: float = 0.0,
        details: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after
        self._details = details or {}

    @property
    def names_an_object(self) -> bool:
        """False for a 404 that is about the kind, which is not served."""
        return bool(self._details.get("name"))

    @property
    def conflicting_fields(self) -> list[str]:
        """Of a server-side apply: the fields that another manager has set to another value."""
        causes = self._details.get("causes", ())
        return [each["field"] for each in causes if each.get("reason") == "FieldManagerConflict"]

    # The API server gives the next three no code of their own, so its words have to tell.

    @property
    def lacks_a_right(self) -> bool:
        """True if RBAC said no. A quota or a namespace that is being deleted also answers 403."""
        return self.status == 403 and " cannot " in str(self) and "User " in str(self)

    @property
    def from_budget(self) -> bool:
        """True if a PodDisruptionBudget refused. A pod under two is answered with 500."""
        return "disruption budget" in str(self) or "PodDisruptionBudget" in str(self)

    @property
    def from_webhook(self) -> bool:
        """True if an admission webhook denied the request, or could not be called."""
        return "admission webhook" in str(self) or "failed calling webhook" in str(self)

    @property
    def denied(self) -> bool:
        """True if validation, authorisation or admission looked at the request and said no."""
        return self.status in (400, 403, 422) or "denied the request" in str(self)

    @property
    def outdated(self) -> bool:
        """True if the object has changed or gone since the caller saw it."""
        return self.status in (404, 409) and not self.from_webhook

    @property
    def overloaded(self) -> bool:
        """True if the server is busy. Webhooks and disruption budgets also answer 429."""
        return self.status == 429 and not self.from_webhook and not self.from_budget


class NotInstalledError(ApiError):
    """One of nodeward's CRDs is missing. Unlike other 404s, this says nothing of any object."""
