"""Ranked cuts, as the page lists them."""

from collections.abc import Iterable


def by_feature(cuts: Iterable[tuple[str, str, float]]) -> dict[str, list[tuple[str, float]]]:
    """From (feature, cut, agreement), the best first. A feature stands where its best cut did."""
    features: dict[str, list[tuple[str, float]]] = {}
    for feature, cut, agreement in cuts:
        features.setdefault(feature, []).append((cut, agreement))
    return features
