"""The loop rewriter on the kernels of kernels/loops/, against its peers and under the flags of users."""
