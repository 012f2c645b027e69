"""A suite from outside matmark: y = 3 x."""
