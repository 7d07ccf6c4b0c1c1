from tests.training.conftest import one_thread, scenes  # noqa: F401
