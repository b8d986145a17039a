"""The one merge that baselines, organization files and environments share."""

from reconciler.yaml_text.reader import Map, place_of


def merge(below: Map, above: Map, *, claim: bool = False) -> Map:
    """Mappings merge, lists replace, and null removes.

    A value keeps the place where it was written. A mapping that both have keeps the lower one's, or with `claim` the
    upper one's.
    """
    merged = Map.of(below)
    for key, value in above.items():
        if value is None and key not in above.blank:
            merged.pop(key, None)
            merged.places.pop(key, None)
            continue
        lower, place = merged.get(key), place_of(merged, key)
        merged.take(above, key)
        if isinstance(value, Map):
            merged[key] = merge(lower if isinstance(lower, Map) else Map(), value, claim=claim)
            if place and not claim:
                merged.places[key] = place
    return merged
