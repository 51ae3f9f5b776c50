"""The YAML in which astropy describes columns: the header of ECSV, an extra in FITS and Parquet."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from mvpipe.catalog.formats.cells import Field


def load(lines: Sequence[str]) -> dict[str, Any]:
    from astropy.table.meta import get_header_from_yaml

    return get_header_from_yaml(lines)


def annotate(fields: Sequence[Field], lines: Sequence[str]) -> list[Field]:
    """The fields, with the units, descriptions and UCDs that these lines of YAML add."""
    entries = {entry["name"]: entry for entry in load(lines)["datatype"]} if lines else {}
    return [labelled(field, entries.get(field.name, {})) for field in fields]


def labelled(field: Field, entry: Mapping[str, Any]) -> Field:
    return replace(
        field,
        unit=field.unit or str(entry.get("unit") or ""),
        description=field.description or str(entry.get("description") or ""),
        ucd=field.ucd or str(dict(entry.get("meta") or {}).get("ucd") or ""),
    )
