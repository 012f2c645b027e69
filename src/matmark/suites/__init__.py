"""A folder for each suite. Its `declaration` imports nothing heavy; its `bench` and launchers run in the worker."""
