import pytest

from ctcc.errors import CtccError
from ctcc.tuners import kernels
from ctcc.tuners.kernels import Kernel, all_kernels, find_kernel


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(kernels, "shipped_folder", lambda name: str(tmp_path))
    files = {
        "harness.h": "",
        "held-out.txt": "",
        "text/count.c": "// Counts words.\nint main(void) {}\n",
        "text/notes.md": "",
        "trees/walk.cpp": "// Walks a tree.\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


def test_sources_in_sub_folders_are_the_kernels(folder):
    (folder / "held-out.txt").write_bytes(b"\xef\xbb\xbf# not count\r\n\r\nwalk  # a remark\r\n")
    assert all_kernels() == [
        Kernel("count", "text", folder / "text/count.c", "c", "Counts words.", held_out=False),
        Kernel("walk", "trees", folder / "trees/walk.cpp", "c++", "Walks a tree.", held_out=True),
    ]


def test_a_misspelt_held_out_name_is_refused(folder):
    (folder / "held-out.txt").write_text("wlak\n")
    with pytest.raises(CtccError, match="do not exist: wlak"):
        all_kernels()


def test_two_kernels_cannot_share_a_name(folder):
    (folder / "trees/count.cpp").write_text("// Counts leaves.\n")
    with pytest.raises(CtccError, match="same kernel name"):
        all_kernels()


@pytest.mark.parametrize(
    ("typed", "meant"), [("n-body", "nbody"), ("FFT", "fft"), ("monte", "atomic_monte_carlo")]
)
def test_a_near_miss_suggests_the_kernel(typed, meant):
    with pytest.raises(CtccError, match=f"Did you mean .*{meant}"):
        find_kernel(typed)


def test_a_name_like_no_other_points_to_the_listing():
    with pytest.raises(CtccError, match=r"named 'qqqq'\. `ctcc kernels list`"):
        find_kernel("qqqq")


def test_every_bundled_kernel_opens_with_its_description():
    bundled = all_kernels()
    assert sum(kernel.group == "montblanc" for kernel in bundled) == 10
    for kernel in bundled:
        assert kernel.path.read_text().startswith(f"// {kernel.description}\n")
