from pathlib import Path

import pytest

DESCRIPTIONS = Path(__file__).parent / "descriptions"


@pytest.fixture
def machine_root(tmp_path):
    """Unpacks a description, if one is named, then writes `files` over it."""

    def unpack(name=None, files=()):
        contents = {}
        for line in (DESCRIPTIONS / f"{name}.txt").read_text().splitlines() if name else ():
            if not line.startswith("#"):
                path, _, text = line.partition(":")
                contents[path] = contents.get(path, "") + text + "\n"
        root = tmp_path / (name or "root")
        for path, text in (contents | dict(files)).items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text)
        return root

    return unpack
