"""Searches xgemm's parameters. Candidates are ordinary cases, so the runner verifies every one."""
