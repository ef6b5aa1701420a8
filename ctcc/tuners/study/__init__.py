"""`ctcc kernels bench`: kernel × variant × precision × threads, at -O2, predicted and explored."""
