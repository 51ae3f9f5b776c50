"""What a column is, as far as its name, unit and UCD tell."""

import math
import re
from collections.abc import Iterable

from mvpipe.catalog.source import Column

_FRAME = r"(_?([jb]?(19|20)\d\d|icrs|deg|rad))*"
_RA = re.compile(rf"_?(ra|right_?ascension){_FRAME}|alpha_[jb]\d{{4}}")
_DEC = re.compile(rf"_?(de|dec|decl|declination){_FRAME}|delta_[jb]\d{{4}}")
_LONGITUDE = re.compile(rf"_?(g|e|gal_?|ecl_?)?lon(gitude)?{_FRAME}")
_LONGITUDE_UCDS = ("pos.eq.ra", "pos.galactic.lon", "pos.ecliptic.lon", "pos.earth.lon")
_TURNS = {"rad": 2 * math.pi, "radian": 2 * math.pi, "h": 24.0, "hourangle": 24.0}
_ERROR_MARK = re.compile(r"^(e|err|sigma)[_ ]|[_ ]?(error|err|unc|uncertainty)(?=$|_)")
_ERROR_LIKE = re.compile(r"(^|_)(error|err\d?|unc|uncertainty)($|_)|_corr$|_percentile_")
_IDENTIFIER = re.compile(
    r"(.*[_ .])?(id|ID|Id)|.*[a-z](ID|Id)|(?i:(spec|best)?objid|index|idx|recno|seq|entry"
    r"|row(_?(names?|num(ber)?))?|(run|event)_?(number|num|no)|unnamed: \d+|(random|_*)_index.*)"
)


class Roles:
    """Names alone mislead (`Dec` may be a month, `e_px` an electron), so companions count too."""

    def __init__(self, columns: Iterable[Column]) -> None:
        self._columns = {column.name: column for column in columns}
        self._folded = {name.lower() for name in self._columns}

    def is_error(self, name: str) -> bool:
        """Whether it is the error bar of another column, and so cannot be negative."""
        if ucds := self._ucds(name):
            return ucds[0] == "stat.error" and "stat.min" not in ucds
        measured = _ERROR_MARK.sub("", name.lower(), count=1)
        # E_B-V is a reddening and E_T an energy, but E_PLX is an error.
        other = name[:2] in ("E_", "E ") and not re.fullmatch("[a-z]{3,}", measured)
        return measured != name.lower() and measured in self._folded and not other

    def describes_errors(self, name: str) -> bool:
        """Whether it is an error bar, a bound, or a ratio or correlation of errors."""
        ucds = {"stat.error", "stat.correlation", "stat.snr"}.intersection(self._ucds(name))
        return bool(ucds or self.is_error(name) or _ERROR_LIKE.search(name.lower()))

    def is_identifier(self, name: str) -> bool:
        ucds = {"meta.id", "meta.record"}.intersection(self._ucds(name))
        return bool(ucds or _IDENTIFIER.fullmatch(name))

    def is_sexagesimal_part(self, name: str) -> bool:
        """Whether it is one of RAh, RAm, RAs, DEd, DEm and DEs, whose sign is in yet another."""
        part = re.fullmatch(r"(ra_?|dec?_?)[hdms](\d{4})?", name.lower())
        return part is not None and all(
            any(f"{part[1]}{unit}{part[2] or ''}" in self._folded for unit in units)
            for units in ("hd", "m")
        )

    def is_declination(self, name: str) -> bool:
        if ucds := self._ucds(name):
            return ucds[0] == "pos.eq.dec" and self._is_angle(name)
        paired = any(map(_RA.fullmatch, self._folded))
        return bool(paired and _DEC.fullmatch(name.lower()) and self._is_angle(name))

    def is_longitude(self, name: str) -> bool:
        """Whether it is a right ascension or a longitude."""
        if ucds := self._ucds(name):
            return ucds[0] in _LONGITUDE_UCDS and self._is_angle(name)
        galactic = name == "l" and "b" in self._columns
        named = _RA.fullmatch(name.lower()) or _LONGITUDE.fullmatch(name.lower())
        return bool(galactic or named) and self._is_angle(name)

    def turn(self, name: str) -> float:
        """A full turn in the column's unit."""
        return _TURNS.get(self._columns[name].unit.lower(), 360.0)

    def _is_angle(self, name: str) -> bool:
        unit = self._columns[name].unit.lower()
        return not unit or unit.startswith("deg") or unit in _TURNS

    def _ucds(self, name: str) -> list[str]:
        return re.findall(r"[a-z]+\.[\w.]+", self._columns[name].ucd.lower())
