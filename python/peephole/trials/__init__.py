"""The runs of a comparison, and the ways to get them done."""
