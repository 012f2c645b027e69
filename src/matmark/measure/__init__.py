"""Verifies and times the cases of every suite, in a worker process with a deadline."""
