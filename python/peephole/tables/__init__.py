"""Users' tables, read by DuckDB into the library's columns."""
