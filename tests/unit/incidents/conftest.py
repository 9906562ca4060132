from tests.unit.operator.conftest import loop, rig  # noqa: F401 - fixtures
