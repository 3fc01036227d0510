"""Narrows a log that is too long for memory to a sample, as DuckDB reads it."""

from duckdb import DuckDBPyConnection

from peephole.tables.database import about
from peephole.tables.roles import Roles
from peephole.tables.sources import Source

MIN_EPISODES = 200
_LOTS = 1_000_000


def sample(
    connection: DuckDBPyConnection, sources: list[Source], roles: Roles, most: int, seed: int
) -> None:
    """Keeps whole episodes, so it leaves alone a log that has few, or whose columns name none."""
    episode = roles.columns["episode"]
    rows = sum(source.rows or 0 for source in sources)
    if rows <= most or any(source.rows is None for source in sources):
        return
    if not episode and (roles.columns["terminal"] or len(sources) > 1):
        return
    share = most / rows
    keys, episodes = [], 0
    for source in sources:
        held = {name.casefold(): value for name, value, _ in source.columns}
        names = [*roles.columns["unit"], *episode] if episode else []
        keys.append(", ".join(held[name.casefold()] for name in names))
        if episode:
            with about(source.name):
                query = f"SELECT approx_count_distinct(hash({keys[-1]})) FROM {source.clause}"
                episodes += connection.execute(query).fetchall()[0][0]
    if episode and share * episodes < MIN_EPISODES:
        return
    drawn = f"{100 * share:.3g}% of its {'episodes' if episode else 'rows'}"
    sources[0].warnings.append(
        f"The log has {rows:,} rows, and {drawn} were drawn for the audit. To read more, raise "
        "the setting max_rows."
    )
    for source, key in zip(sources, keys, strict=True):
        lot = f"hash(hash({key or 'row_number() OVER ()'}, {seed})) % {_LOTS}"
        source.clause = (
            f"(SELECT * FROM (SELECT *, {lot} AS peephole_lot FROM {source.clause}) "
            f"WHERE peephole_lot < {round(share * _LOTS)})"
        )
        source.name = f"the sample of {source.name}"
