"""Private copies of a project, which take turns at one path since builds write it into what they make."""

import os
import re
import shutil
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from ctcc.driver.lock_file import PROFILES_FOLDER
from ctcc.errors import CtccError
from ctcc.locations import LOCK_FILE, cache_folder, data_folder
from ctcc.toolchains.invocation import LANGUAGES
from ctcc.tuners.project.configure import BuildFolder, build_folder_at

LEFT_OUT = (".git", ".hg", ".svn")
_BUILD_FILE = re.compile(r"(GNU)?[Mm]akefile(\..*)?|.*\.(mk|mak|make|ninja|sh|la|d)")
_SHARED_FROM_BYTES = 2**18
_MOST_LINKED_BYTES = 2**30
# Even root's build writes nothing here.
_SYSTEM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/dev", "/proc", "/sys")


class Trees:
    """A tree is at `place` while it is built or run, and under its name in `scratch` otherwise."""

    def __init__(self, root: Path, scratch: Path, moved: Callable[[str], str] = str) -> None:
        self._moved = moved
        self._root, self._shelf = root, scratch / "trees"
        self.place = scratch / "copy" / root.name
        self.build_folders: list[BuildFolder] = []
        self._not_copied = {scratch, Path(cache_folder()), Path(data_folder())}
        self._not_copied |= {root / LOCK_FILE, root / PROFILES_FOLDER}
        self._in_place: str | None = None
        # Each real folder that is copied, with the path by which the project reaches it.
        self._copied = {root: root}
        self._linked_bytes = 0
        entered_as = Path(os.environ.get("PWD", ""))
        names = {root, entered_as} if entered_as.is_absolute() and entered_as.resolve() == root else {root}
        self._root_names = "|".join(re.escape(str(name)) for name in sorted(names, reverse=True))
        self._shelf.mkdir()
        self.place.parent.mkdir()

    def path(self, name: str) -> Path:
        return self.place if name == self._in_place else self._shelf / name

    def bring(self, name: str) -> None:
        if name != self._in_place:
            if self._in_place:
                self.place.rename(self._shelf / self._in_place)
            self._in_place = None
            (self._shelf / name).rename(self.place)
            self._in_place = name

    def copy_project(self, name: str) -> None:
        self._copy(self._root, self._shelf / name)

    def copy(self, original: str, name: str) -> None:
        """And bring the copy."""
        shutil.copytree(self.path(original), self._shelf / name, symlinks=True)
        self.bring(name)

    def discard(self, name: str) -> None:
        shutil.rmtree(self.path(name))
        self._in_place = None if name == self._in_place else self._in_place

    def relocated(self, text: str) -> str:
        """With the copy wherever it names the project itself."""
        return re.sub(
            rf"((?<![\w./-])|(?<=-[IL]))({self._root_names})(?![\w.-])",
            lambda _: str(self.place),
            self._moved(text),
        )

    def make_sources_new(self) -> None:
        """So that objects which came with the copy are built again."""
        for path in _files(self.place):
            if path.suffix in LANGUAGES:
                path.touch()

    def built_since(self, original: str) -> list[Path]:
        """The files in place that differ from the original's. Large ones that do not are shared with it."""
        built = []
        for path in _files(self.place):
            before, now = self.path(original) / path.relative_to(self.place), path.stat()
            then = before.stat() if before.is_file() else None
            if not then or (then.st_size, then.st_mtime_ns) != (now.st_size, now.st_mtime_ns):
                built.append(path)
            elif now.st_size > _SHARED_FROM_BYTES and not before.is_symlink():
                path.unlink()
                os.link(before, path)
        return sorted(built)

    def _copy(self, source: Path, target: Path) -> None:
        left_out: tuple[str, ...] = LEFT_OUT
        if folder := build_folder_at(source, self._root):
            self.build_folders.append(folder)
            if folder.is_disposable:
                return
            left_out += folder.state
        target.mkdir()
        for path in sorted(source.iterdir()):
            if path.name not in left_out and path not in self._not_copied:
                self._copy_entry(path, target / path.name)

    def _copy_entry(self, path: Path, target: Path) -> None:
        """No link may lead from the copy to anything of the user's that a build could write."""
        final = Path(os.path.realpath(path))
        holders = (real for real in (final, *final.parents) if real in self._copied)
        if (holder := next(holders, None)) and (
            seen_as := self._copied[holder] / final.relative_to(holder)
        ) != path:
            target.symlink_to(os.path.relpath(seen_as, path.parent))
            return
        if holder != self._root:
            if not final.exists() or final in self._not_copied:
                return
            if _is_safe_to_share(final):
                target.symlink_to(final)
                return
            if holder is None:
                self._copied[final] = path
            self._count_linked(final, self._copied[holder or final])
        if path.is_dir():
            self._copy(path, target)
        elif path.is_file():
            self._copy_file(path, target)

    def _count_linked(self, path: Path, link: Path) -> None:
        self._linked_bytes += path.stat().st_size
        if self._linked_bytes > _MOST_LINKED_BYTES:
            raise CtccError(
                f"{link.relative_to(self._root)} is a link to {link.resolve()}. Trials could write there, "
                f"so it would have to be copied, but links lead to over {_MOST_LINKED_BYTES >> 30} GiB. "
                "Make the large files read-only (chmod a-w), or remove the link and give their full paths."
            )

    def _copy_file(self, source: Path, target: Path) -> None:
        """A generated build file can name the project, and would then have the copy's build write there."""
        if _BUILD_FILE.fullmatch(source.name):
            target.write_bytes(os.fsencode(self.relocated(os.fsdecode(source.read_bytes()))))
            shutil.copystat(source, target)
        else:
            shutil.copy2(source, target)


def _is_safe_to_share(path: Path) -> bool:
    """Or impossible to copy. A folder of the user's is not, since files in it may be writable."""
    status = path.stat()
    if any(map(path.is_relative_to, _SYSTEM_FOLDERS)) or not os.access(path, os.R_OK):
        return True
    is_writable = os.access(path, os.W_OK) and bool(status.st_mode & 0o222)
    if stat.S_ISDIR(status.st_mode):
        return not is_writable and status.st_uid != os.geteuid()
    return not (is_writable and stat.S_ISREG(status.st_mode))


def _files(folder: Path) -> Iterator[Path]:
    for parent, _, names in os.walk(folder):
        paths = (Path(parent, name) for name in names)
        yield from (path for path in paths if stat.S_ISREG(path.lstat().st_mode))
