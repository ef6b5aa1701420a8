from tests.report.conftest import make_summary  # noqa: F401
from tests.sandbox import box  # noqa: F401
