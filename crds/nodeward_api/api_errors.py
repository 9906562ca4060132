"""The ways in which a call to the API server fails."""

from nodeward_api.errors import NodewardError


class UnreachableError(NodewardError):
    """The API server gave no answer. A write may or may not have happened."""


class ApiError(NodewardError):
    """The API server answered with an error."""

    def __init__(self, status: int, message: str, *, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after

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
        return self.status == 429 and not self.from_webhook and "disruption budget" not in str(self)


class NotInstalledError(ApiError):
    """One of nodeward's CRDs is missing. Unlike other 404s, this says nothing of any object."""
