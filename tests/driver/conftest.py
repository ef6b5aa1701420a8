from tests.program.conftest import preprocess  # noqa: F401
from tests.sandbox import box, marked  # noqa: F401
