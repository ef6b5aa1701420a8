"""Advisory locks on open files. Each lasts until its file is closed, so a killed process holds none.

Lock libraries want a file of their own. These also lie on a user's file, or on an inherited descriptor.
"""

import fcntl


def take_lock(descriptor: int, shared: bool = False, wait: bool = False) -> bool:
    """False if another holds it. NFS gives a shared lock only to a reader, and any other only to a writer."""
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        return False
    return True


def release_lock(descriptor: int) -> None:
    fcntl.flock(descriptor, fcntl.LOCK_UN)
