"""GEMM against OpenBLAS, guided against exhaustive search, and LU from reused tables against direct tuning.

    python -m benchmarks.gemm [--work DIR] [openblas] [large] [lu] [guided]

Each small piece is saved as it ends, so Ctrl-C loses little and the same command goes on.
"""
