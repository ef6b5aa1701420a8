"""Writing a file so that readers, who take no lock, see all of it or none."""

import os


def write_atomically(path: str | os.PathLike[str], content: bytes, mode: int = 0o666) -> None:
    """Replace `path`, whose folder must exist."""
    partial = f"{os.fspath(path)}.{os.urandom(6).hex()}.partial"
    descriptor = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
        os.replace(partial, path)
    except BaseException:
        os.unlink(partial)
        raise
