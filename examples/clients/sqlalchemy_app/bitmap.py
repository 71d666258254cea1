"""The column type bitmap, for SQLAlchemy. Importing this module also lets reflection find it."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import BindParameter, ColumnElement, Dialect, cast
from sqlalchemy.dialects.postgresql.base import ischema_names
from sqlalchemy.sql import operators
from sqlalchemy.types import UserDefinedType

import id_sets

OPERATORS: dict[object, str] = {
    operators.and_: "&",
    operators.or_: "|",
    operators.sub: "-",
    operators.bitwise_xor_op: "#",
}


class Bitmap(UserDefinedType[frozenset[int]]):
    cache_ok = True

    def get_col_spec(self, **kw: object) -> str:
        return "bitmap"

    def bind_expression(self, value: BindParameter[Any]) -> ColumnElement[frozenset[int]]:
        return cast(value, self)

    def bind_processor(self, dialect: Dialect) -> Callable[[id_sets.Ids | None], str | None]:
        return lambda ids: None if ids is None else id_sets.to_text(ids)

    def result_processor(
        self, dialect: Dialect, coltype: object
    ) -> Callable[[str | None], frozenset[int] | None]:
        return lambda text: None if text is None else id_sets.from_text(text)

    class Comparator(UserDefinedType.Comparator[frozenset[int]]):
        def operate(
            self, op: operators.OperatorType, *other: object, **kw: object
        ) -> ColumnElement[Any]:
            if op in OPERATORS:
                # One precedence for all, so that SQLAlchemy puts each step in parentheses.
                return self.expr.op(OPERATORS[op], return_type=Bitmap)(*other)
            return super().operate(op, *other, **kw)

        def contains(self, other: object, **kw: object) -> ColumnElement[bool]:
            return self.expr.bool_op("@>")(other)

        def contained_by(self, other: object) -> ColumnElement[bool]:
            return self.expr.bool_op("<@")(other)

        def overlap(self, other: object) -> ColumnElement[bool]:
            return self.expr.bool_op("&&")(other)

    comparator_factory = Comparator


ischema_names["bitmap"] = Bitmap
