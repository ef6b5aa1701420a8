from tests.store.conftest import shipped  # noqa: F401
