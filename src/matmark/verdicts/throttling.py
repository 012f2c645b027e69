"""Reads from a record why its card held its clock back, and names the causes that point to a fault."""

from matmark.records.record import Record

# A power cap is not among them: every card meets it under load, and one healthy card sooner than the next.
HARMFUL = ("heat", "hardware slowdown", "power brake")


def sampled_causes(record: Record) -> set[str]:
    """Returns the causes for which the card throttled while the case was sampled."""
    return set(record.conditions.throttling) if record.conditions else set()


def sustained_causes(record: Record) -> set[str]:
    """Returns the causes for which the card throttled under sustained load."""
    causes = str(record.facts.get("sustained_throttling", "no"))
    return set(causes.split(", ")) - {"no"}
