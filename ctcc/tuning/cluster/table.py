"""Which cluster to use: what a `[cluster]` table can say."""

from typing import Annotated

from msgspec import Meta, Struct

# Each of these becomes part of one line of a job script.
Line = Annotated[str, Meta(pattern=r"\A[^\0\n\r]+\Z")]
Word = Annotated[str, Meta(pattern=r"\A[\w.,:@+-]+\Z")]
Count = Annotated[int, Meta(ge=1, le=4096)]


class ClusterTable(Struct, frozen=True, forbid_unknown_fields=True):
    """With no `address`, ctcc starts a scheduler and gets its workers from Slurm."""

    address: Line | None = None
    cpu: Word | None = None
    send: tuple[Line, ...] = ()
    shared: tuple[Line, ...] = ()

    nodes: Count | None = None
    partition: Word | None = None
    account: Word | None = None
    walltime: Word = "01:00:00"
    exclusive: bool = True
    cores: Count | None = None
    memory: Word | None = None
    options: tuple[Line, ...] = ()
    setup: tuple[Line, ...] = ()
    python: Line | None = None
    interface: Word | None = None
