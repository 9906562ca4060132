"""Every reason that an agent's check can give. The manual's tables are made from these."""

from nodeward_api.reasons.common import *  # noqa: F403
from nodeward_api.reasons.common import Reason as Reason
from nodeward_api.reasons.gpu import *  # noqa: F403
from nodeward_api.reasons.runtime import *  # noqa: F403
from nodeward_api.reasons.training import *  # noqa: F403

REASONS = tuple(value for value in tuple(globals().values()) if isinstance(value, Reason))
