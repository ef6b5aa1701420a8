from tests.sandbox import box, marked  # noqa: F401
