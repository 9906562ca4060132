from tests.agent.conftest import rig

__all__ = ["rig"]
