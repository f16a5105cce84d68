"""How the arithmetic runs: kernels, BLAS, threads, memory and progress bars."""
