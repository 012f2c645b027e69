"""What every kernel shares: its declaration, its hash, and how its source is built."""
