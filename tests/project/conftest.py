from tests.sandbox import box  # noqa: F401
