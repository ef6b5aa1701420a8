"""From C and C++ to the IR, through libclang."""
