"""Sparse matrices on the host: naming, reading, generating and laying them out."""
