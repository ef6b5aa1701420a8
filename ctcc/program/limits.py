"""How much code ctcc analyses. The limits bound a compile's added time and memory."""

from ctcc.errors import CtccError

MAX_CODE_BYTES = 3_000_000
MAX_SEGMENTS = 50_000
MAX_BRACE_DEPTH = 500
MAX_SCOPE_DEPTH = 64
MAX_FUNCTIONS = 20_000
MAX_LOOPS = 3_000
MAX_LOOP_DEPTH = 32
MAX_PARSED_TOKENS = 80_000
MAX_PARSE_SECONDS = 1


class TooLarge(CtccError):
    """The code is past one of the limits."""


def check_limit(amount: float, limit: int, what: str) -> None:
    if amount > limit:
        raise TooLarge(
            f"the code has more than {limit:,} {what}, which is past what ctcc analyses; split the file"
        )
