"""A folder for each suite. Its `declaration` imports nothing heavy; its other modules run in the worker."""
