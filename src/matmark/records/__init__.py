"""Cases, their outcomes, and the append-only store that keeps them."""
