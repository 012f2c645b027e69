"""One job: its order, what of it is still to be measured, and carrying it out."""
