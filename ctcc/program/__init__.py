"""Static features of a translation unit and of its loops."""
