"""SQL that takes values to the library, and reads the ways in which people write dates."""

import re

from peephole.tables.database import literal

_INTEGER = re.compile(r"U?(TINYINT|SMALLINT|INTEGER)|BIGINT")
_REAL = re.compile(r"FLOAT|DOUBLE|DECIMAL\((\d|1[0-5]),\d+\)")
"""A double tells apart all decimals of 15 digits."""
_TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_PLAIN_DATES = ("%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y")


def carrier(kind: str) -> str:
    """Which of the three types that the library takes holds every value of DuckDB's `kind`."""
    if _INTEGER.fullmatch(kind):
        return "BIGINT"
    return "DOUBLE" if _REAL.fullmatch(kind) else "VARCHAR"


def carried(column: str, kind: str, carrier: str, decimal: str) -> str:
    """As `carrier`. A number that goes as text gets the decimal mark of the other texts."""
    if kind == carrier:
        return column
    if carrier != "VARCHAR":
        # Through its shortest spelling, so that the float 0.1 is the 0.1 of a text file.
        return f"{column}{'::VARCHAR' if kind == 'FLOAT' else ''}::{carrier}"
    text = f"({column} ->> '$')" if kind == "JSON" else f"{column}::VARCHAR"
    if re.fullmatch(r"DECIMAL\([\d,]+\)", kind):
        text = rf"regexp_replace({text}, '\.0*$|(\.\d*?)0+$', '\1')"
    elif kind not in ("FLOAT", "DOUBLE"):
        return text
    return f"replace({text}, '.', {literal(decimal)})"


def nanoseconds(column: str) -> str:
    """What a time has beyond the microseconds that `dates` gives."""
    digits = rf"regexp_extract({column}, ':\d\d[.,]\d{{6}}(\d{{1,3}})', 1)"
    sign = rf"CASE WHEN regexp_matches({column}, '^-\d+:') THEN -1 ELSE 1 END"
    return f"rpad({digits}, 3, '0')::BIGINT * {sign}"


def dates(column: str, date_format: str | None, epoch: str = "epoch_us") -> list[str]:
    """Each way to read a text as `epoch`'s units since 1970, or NULL where it does not fit."""
    year_first = f"regexp_matches({column}, '^\\d{{4}}(\\D|\\d{{4}}T)')"
    ways = [f"CASE WHEN {year_first} THEN {_timestamp(column)} END"]
    ways.append(_duration(column))
    families = [
        [day + time for day in days for time in _TIMES]
        for days in (_PLAIN_DATES, ("%d/%m/%Y", "%d-%m-%Y"), ("%m/%d/%Y", "%m-%d-%Y"))
    ]
    for formats in families if date_format is None else [[date_format]]:
        ways.append(f"try_strptime({column}, [{', '.join(map(literal, formats))}])")
    return [f"{epoch}({way})" for way in ways]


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
    return f"CASE WHEN {fits} THEN try_cast({plain} AS INTERVAL) END"
