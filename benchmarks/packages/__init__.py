"""Rebuilds packages of Debian's science and math sections with and without ctcc, and compares the builds.

    python -m benchmarks.packages [--only plain|ctcc] [--ctcc PATH] [--jobs N] [--redo] [NAME ...]

Each build is saved as it ends, so Ctrl-C loses little and the same command goes on. It needs Debian 12, and
root if build dependencies are missing. The exit status is 1 if the sides differ or a build fails.
"""
