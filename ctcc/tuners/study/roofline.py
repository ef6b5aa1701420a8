"""Where each kernel stands under the measured ceilings."""

from typing import Any

from ctcc.tuners.study.results import Ceilings, Row


def roofline(ceilings: Ceilings, rows: list[Row]) -> dict[str, Any]:
    """For each kernel with floating-point work, its fastest CPU run at -O2 and its fastest of any build."""
    runs: dict[str, list[tuple[float, str, Row]]] = {}
    for row in rows:
        if row.precision == ceilings.precision and row.intensity and row.threads:
            for build, timing in (("-O2", row.o2), ("predicted", row.predicted), ("explored", row.explored)):
                if timing and timing.rate:
                    runs.setdefault(row.kernel, []).append((timing.rate, build, row))
    points = []
    for kernel, found in runs.items():
        rate, build, row = max(found, key=lambda run: run[0])
        points.append(
            {
                "kernel": kernel,
                "intensity": row.intensity,
                "o2_gflops": max(run[0] for run in found if run[1] == "-O2"),
                "gflops": rate,
                "variant": row.variant,
                "threads": row.threads,
                "build": build,
                "memory_roof": min(ceilings.gflops, ceilings.memory_gbps * (row.intensity or 0)),
                "cache_roof": min(ceilings.gflops, ceilings.cache_gbps * (row.intensity or 0)),
            }
        )
    return {name: getattr(ceilings, name) for name in ceilings.__struct_fields__} | {"kernels": points}
