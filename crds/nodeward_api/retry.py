"""The one retry policy: listed errors only, with jitter, a cap, and the server's Retry-After."""

from collections.abc import Callable

from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    stop_after_attempt,
    stop_never,
    wait_random_exponential,
)

from nodeward_api.api_errors import ApiError, UnreachableError

_TRANSIENT_STATUSES = frozenset({429, 500, 502, 503, 504})


def is_transient(error: BaseException) -> bool:
    return isinstance(error, UnreachableError) or (
        isinstance(error, ApiError) and error.status in _TRANSIENT_STATUSES
    )


def is_overload(error: BaseException) -> bool:
    return isinstance(error, ApiError) and error.overloaded


def retrying(
    *,
    attempts: int | None = 5,
    cap: float = 10.0,
    when: Callable[[BaseException], bool] = is_transient,
) -> AsyncRetrying:
    """Use as `await retrying()(cluster.get, path)`. The last error is raised as it was."""
    jitter = wait_random_exponential(multiplier=0.2, max=cap)

    def wait(state: RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        return jitter(state) + (error.retry_after if isinstance(error, ApiError) else 0.0)

    return AsyncRetrying(
        retry=retry_if_exception(when),
        wait=wait,
        stop=stop_never if attempts is None else stop_after_attempt(attempts),
        reraise=True,
    )
