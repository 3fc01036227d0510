"""SQL for the ways in which people write numbers, dates and missing values."""

from peephole.tables.database import literal

# A list, because DuckDB turns a long IN into a join, which it then works out for every row.
MISSING = "['', 'na', 'n/a', '#n/a', 'nan', 'null']"
NOT_A_NUMBER = "'infinity'::DOUBLE"
"""What `number` gives for text that is neither a number nor missing."""

_NUMERIC_TYPES = (
    "TINYINT",
    "SMALLINT",
    "INTEGER",
    "BIGINT",
    "HUGEINT",
    "FLOAT",
    "DOUBLE",
    "DECIMAL",
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_PLAIN_DATES = ("%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y")


def raw(column: str, kind: str) -> str:
    return f"({column} ->> '$')" if kind == "JSON" else f"{column}::VARCHAR"


def text(column: str, kind: str) -> str:
    """Trimmed, and NULL where it is missing."""
    plain = raw(column, kind)
    return f"CASE WHEN NOT list_contains({MISSING}, lower(trim({plain}))) THEN trim({plain}) END"


def number(column: str, kind: str, decimal: str, *, flags: bool = False) -> str:
    """NaN where it is missing. With `flags`, true and yes are 1."""
    if kind.removeprefix("U").startswith(_NUMERIC_TYPES) and "[" not in kind:
        # Through its shortest spelling, so that the float 0.1 is the 0.1 of a text file.
        return f"coalesce({column}{'::VARCHAR' if kind == 'FLOAT' else ''}::DOUBLE, 'nan')"
    digits = column if kind == "VARCHAR" else text(column, kind)
    if decimal == ",":
        digits = f"translate({digits}, ',.', '.!')"
    word = f"lower({text(column, kind)})"
    words = f"WHEN {word} IN ('true', 'yes') THEN 1 WHEN {word} IN ('false', 'no') THEN 0"
    return (
        f"coalesce(try_cast({digits} AS DOUBLE), CASE WHEN {word} IS NULL THEN 'nan'::DOUBLE "
        f"{words if flags else ''} ELSE {NOT_A_NUMBER} END)"
    )


def padded_number(column: str) -> str:
    """Whether zeros may set it apart from another label with the same value, as in 007 or 1.10."""
    return f"regexp_matches({column}, '^0\\d|\\.\\d+0$')"


def dates(column: str, date_format: str | None) -> list[str]:
    """Each way to read a text as seconds since 1970, which gives NULL where it does not fit."""
    year_first = f"regexp_matches({column}, '^\\d{{4}}(\\D|\\d{{4}}T)')"
    ways = [f"epoch(CASE WHEN {year_first} THEN {_timestamp(column)} END)"]
    ways.append(_duration(column))
    families = [
        [day + time for day in days for time in _TIMES]
        for days in (_PLAIN_DATES, ("%d/%m/%Y", "%d-%m-%Y"), ("%m/%d/%Y", "%m-%d-%Y"))
    ]
    for formats in families if date_format is None else [[date_format]]:
        ways.append(f"epoch(try_strptime({column}, [{', '.join(map(literal, formats))}]))")
    return ways


def _timestamp(column: str) -> str:
    """DuckDB wants dashes, colons, and seconds directly before a zone. ISO 8601 does not."""
    spelled = column
    for pattern, replacement in (
        (r"^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)", r"\1-\2-\3T\4:\5:\6"),
        (r"([T ]\d\d?:\d\d)( ?(Z|UTC|[-+]\d[:\d]*))$", r"\1:00\2"),
        (r"(:\d\d),(\d)", r"\1.\2"),
        (r"(:[.\d]+) (Z|[-+]\d[:\d]*)$", r"\1\2"),
    ):
        spelled = f"regexp_replace({spelled}, {literal(pattern)}, {literal(replacement)})"
    twelve_hours = [day + time for day in ("%Y-%m-%d", "%Y/%m/%d") for time in _TIMES[-2:]]
    return (
        f"coalesce(try_cast({column} AS TIMESTAMPTZ), try_cast({spelled} AS TIMESTAMPTZ), "
        f"try_strptime({column}, [{', '.join(map(literal, twelve_hours))}])::TIMESTAMPTZ)"
    )


def _duration(column: str) -> str:
    """Or a time of day, as DuckDB, Python and pandas write one: -1 days +23:00:00."""
    fits = rf"regexp_full_match({column}, '(-?\d+ days?,? *\+?)?(-?\d+:\d\d[:.\d]*)?')"
    plain = f"replace(replace({column}, '+', ''), ',', '')"
    return f"epoch(CASE WHEN {fits} THEN try_cast({plain} AS INTERVAL) END)"
