import pytest

from ctcc.machine.detect import read_hardware

V2 = "30 25 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
V1 = "37 36 0:33 {} /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"


def usable(machine_root, mount, group, files):
    described = {"proc/self/mountinfo": mount, "proc/self/cgroup": group}
    root = machine_root(files=described | {f"sys/fs/cgroup/{path}": text for path, text in files.items()})
    return read_hardware(root, "x86_64", frozenset(range(8))).cores


@pytest.mark.parametrize(
    ("parent", "own", "cores"),
    [
        ("max 100000", "max 100000", 8),
        ("max 100000", "250000 100000", 2),
        ("300000 100000", "max 100000", 3),
        ("150000 50000", "600000 100000", 3),
        ("max 100000", "10000 100000", 1),
        ("6400000 100000", "max 100000", 8),
        ("100000 0", "nonsense", 8),
    ],
)
def test_the_tightest_of_nested_v2_quotas_and_affinity_wins(machine_root, parent, own, cores):
    files = {"a/cpu.max": parent, "a/b/cpu.max": own, "other/cpu.max": "100000 100000"}
    assert usable(machine_root, V2, "0::/a/b\n", files) == cores


@pytest.mark.parametrize(
    ("mounted", "limited", "own"),
    [("/", "docker", "docker/x"), ("/docker", ".", "x"), ("/elsewhere", ".", "unused")],
    ids=["host", "container", "group-outside-the-mount"],
)
def test_v1_quotas(machine_root, mounted, limited, own):
    files = {}
    for group, quota in ((limited, "400000\n"), (own, "-1\n")):
        files[f"cpu,cpuacct/{group}/cpu.cfs_quota_us"] = quota
        files[f"cpu,cpuacct/{group}/cpu.cfs_period_us"] = "100000\n"
    assert usable(machine_root, V1.format(mounted), "3:cpuset:/y\n2:cpu,cpuacct:/docker/x\n", files) == 4


def test_a_mount_point_with_a_space(machine_root):
    mount = V2.replace("/sys/fs/cgroup", r"/sys/fs/cgroup/my\040groups")
    assert usable(machine_root, mount, "0::/\n", {"my groups/cpu.max": "200000 100000"}) == 2
