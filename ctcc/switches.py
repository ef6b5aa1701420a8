"""Environment variables that turn something on."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


def is_set(variable: str, environ: Mapping[str, str] = os.environ) -> bool:
    return environ.get(variable, "").lower() not in ("", "0", "false", "no", "off")
