"""What ctcc knows of gcc, clang and nvcc: their options, and each knob's spelling."""
