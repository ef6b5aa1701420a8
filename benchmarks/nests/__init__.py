"""Generated loop nests, built with and without ctcc and compared."""
