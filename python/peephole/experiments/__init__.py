"""The runs of a comparison: their plan, the ways to get them done, and their summary."""
