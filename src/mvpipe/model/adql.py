"""Names, numbers and derived columns in the SQL that both ADQL and SQLite understand."""

import ast
import math
import re
from collections.abc import Iterable, Mapping

from mvpipe.catalog.expressions import Expression
from mvpipe.errors import MvpipeError

MAX_CHARACTERS = 1_000_000

_ALIKE = "ABS CEILING EXP FLOOR LOG10 SQRT SIN COS TAN ASIN ACOS ATAN DEGREES RADIANS"
# By name and number of arguments. LOG is avoided, as its base is e in ADQL and 10 in SQLite.
FUNCTIONS = {
    **{(name, 1): f"{name}({{0}})" for name in _ALIKE.split()},
    **{(f"{name}D", 1): f"{name}(RADIANS({{0}}))" for name in ("SIN", "COS", "TAN")},
    **{(f"{name}D", 1): f"DEGREES({name}({{0}}))" for name in ("ASIN", "ACOS", "ATAN")},
    ("ATAN2", 2): "ATAN2({0}, {1})",
    ("ATAN2D", 2): "DEGREES(ATAN2({0}, {1}))",
    ("CEIL", 1): "CEILING({0})",
    ("LN", 1): f"({math.log(10)} * LOG10({{0}}))",
    ("LOG2", 1): f"({math.log2(10)} * LOG10({{0}}))",
    ("LOG", 2): "(LOG10({0}) / LOG10({1}))",
    ("MOD", 2): "MOD({0}, {1})",
    ("PI", 0): "PI()",
    ("POW", 2): "POWER({0}, {1})",
    ("POWER", 2): "POWER({0}, {1})",
}
OPERATORS: dict[type, str] = {
    ast.Add: "({0} + {1})",
    ast.Sub: "({0} - {1})",
    ast.Mult: "({0} * {1})",
    ast.Div: "(1.0 * {0} / {1})",  # or whole numbers would lose the remainder
    ast.Mod: "MOD({0}, {1})",
    ast.USub: "(-{0})",
    ast.UAdd: "{0}",
}


def identifier(name: str) -> str:
    if not name.isprintable():
        raise MvpipeError(f"the name {name!r} has a character that cannot be typed. Rename it.")
    return '"' + name.replace('"', '""') + '"'


def number(value: float) -> str:
    """With every digit, and with a point, so that the server computes in floating point."""
    return re.sub(r"^(-?\d+)E", r"\1.0E", repr(float(value)).upper())


def total(terms: Iterable[tuple[float, str]]) -> str:
    """The sum of factor × term, where an empty term stands for 1."""
    signed = [
        f"{'-' if factor < 0 else '+'} {number(abs(factor))}" + (f" * {term}" if term else "")
        for factor, term in terms
    ]
    return re.sub(r"^\+ |(?<=^-) ", "", " ".join(signed))


def shifted(term: str, origin: float) -> str:
    return f"({term} {'+' if origin < 0 else '-'} {number(abs(origin))})"


def bounded(sql: str) -> str:
    require_size(len(sql))
    return sql


def require_size(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise MvpipeError(
            f"a query would have over {MAX_CHARACTERS:,} characters. "
            "Use fewer features, classes or derived columns."
        )


def translate(name: str, text: str, columns: Mapping[str, str]) -> str:
    """A `derive` expression, given the SQL of each column that it may read."""
    expression = Expression.parse(text, f"derive.{name}")
    inputs = {f"c{i}": columns[column] for i, column in enumerate(expression.inputs(columns))}

    def refusal(what: str) -> MvpipeError:
        return MvpipeError(
            f"derive.{name} uses {what}, which ADQL cannot say. Derive it with arithmetic and "
            "mathematical functions alone, or fit to a column that the archive has."
        )

    def written(node: ast.expr) -> str:
        match node:
            case ast.Name(id=column) if column in inputs:
                return inputs[column]
            case ast.Constant(value=int() as value):
                return str(value)
            case ast.Constant(value=float() as value) if math.isfinite(value):
                return number(value)
            case ast.UnaryOp(op=op, operand=operand) if type(op) in OPERATORS:
                return filled(OPERATORS[type(op)], [operand])
            case ast.BinOp(left=left, op=op, right=right) if type(op) in OPERATORS:
                return filled(OPERATORS[type(op)], [left, right])
            case ast.Call(func=ast.Name(id=function), args=arguments, keywords=[]):
                if template := FUNCTIONS.get((function.upper(), len(arguments))):
                    return filled(template, arguments)
                raise refusal(function.upper())
        raise refusal("something other than arithmetic")

    def filled(template: str, arguments: list[ast.expr]) -> str:
        return bounded(template.format(*map(written, arguments)))

    if word := re.search(r"(?i)\b(CASE|CAST|TRY_CAST)\b", expression.sql):
        raise refusal(word[0].upper())
    try:  # The arithmetic of SQL has Python's syntax and precedence.
        return written(ast.parse(expression.sql, mode="eval").body)
    except SyntaxError:
        raise refusal("something other than arithmetic") from None
    except RecursionError:
        raise refusal("more operations in a row than a server takes") from None
