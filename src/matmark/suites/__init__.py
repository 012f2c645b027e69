"""The suites. Each package lists its cases without importing anything heavy; its `bench` runs in the worker."""
