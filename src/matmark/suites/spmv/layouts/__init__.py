"""How a sparse matrix is laid out for each kernel."""
