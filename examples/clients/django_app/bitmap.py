"""The column type bitmap, its operators and the bitmap index, for Django."""

from django.contrib.postgres.indexes import PostgresIndex
from django.db import models

import id_sets


class BitmapField(models.Field):
    empty_strings_allowed = False

    def db_type(self, connection: object) -> str:
        return "bitmap"

    def get_prep_value(self, ids: id_sets.Ids | None) -> str | None:
        return None if ids is None else id_sets.to_text(ids)

    def from_db_value(self, text: str | None, *context: object) -> frozenset[int] | None:
        return None if text is None else id_sets.from_text(text)

    # These two serve dumpdata and loaddata.
    def value_to_string(self, row: models.Model) -> str | None:
        return self.get_prep_value(self.value_from_object(row))

    def to_python(self, value: id_sets.Ids | str | None) -> id_sets.Ids | None:
        return id_sets.from_text(value) if isinstance(value, str) else value


def as_expression(ids: object) -> object:
    if hasattr(ids, "resolve_expression"):
        return ids
    return models.functions.Cast(models.Value(ids, BitmapField()), BitmapField())


class SetLookup(models.lookups.PostgresOperatorLookup):
    def get_prep_lookup(self) -> object:
        return as_expression(self.rhs)


@BitmapField.register_lookup
class Contains(SetLookup):
    lookup_name, postgres_operator = "contains", "@>"


@BitmapField.register_lookup
class ContainedBy(SetLookup):
    lookup_name, postgres_operator = "contained_by", "<@"


@BitmapField.register_lookup
class Overlap(SetLookup):
    lookup_name, postgres_operator = "overlap", "&&"


@models.IntegerField.register_lookup
class InBitmap(SetLookup):
    lookup_name, postgres_operator = "in_bitmap", "<@"


@BitmapField.register_lookup
class Popcount(models.Transform):
    lookup_name = function = "popcount"
    output_field = models.BigIntegerField()


class SetOperator(models.Func):
    """Takes names of fields, expressions, and ids."""

    template = "(%(expressions)s)"
    output_field = BitmapField()

    def __init__(self, *sets: object) -> None:
        super().__init__(*(s if isinstance(s, str) else as_expression(s) for s in sets))


class BitmapAnd(SetOperator):
    arg_joiner = " & "


class BitmapOr(SetOperator):
    arg_joiner = " | "


class BitmapXor(SetOperator):
    arg_joiner = " # "


class BitmapAndNot(SetOperator):
    arg_joiner = " - "


class BitmapAgg(models.Aggregate):
    function = "bitmap_agg"
    output_field = BitmapField()
    empty_result_set_value: frozenset[int] = frozenset()


class BitmapIndex(PostgresIndex):
    suffix = "bitmap"
