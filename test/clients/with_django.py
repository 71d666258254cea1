"""BitmapField against Python's own sets, in the shell of a migrated project."""

from django.contrib.postgres.aggregates import BitOr
from django.core import serializers
from django.db import connection, transaction
from django.db.models import F, OuterRef

from django_app.bitmap import BitmapAgg, BitmapAnd, BitmapAndNot, BitmapOr, BitmapXor
from django_app.models import Audience, Customer
from samples import SETS, A, B, C

audiences, customers = Audience.objects.order_by("tag"), Customer.objects.order_by("id")


def check_sizes() -> None:
    rows = audiences.bulk_create(Audience(str(n), ids) for n, ids in enumerate(SETS))
    with connection.cursor() as cursor:
        cursor.execute("SELECT users::bigint[] FROM django_app_audience ORDER BY tag")
        assert cursor.fetchall() == [(sorted(ids),) for ids in SETS]
    assert [row.users for row in audiences.all()] == SETS
    assert [audiences.get(users=ids) for ids in SETS] == rows
    assert audiences.aggregate(ids=BitOr("users"))["ids"] == set().union(*SETS)

    dump = serializers.serialize("json", audiences.all())
    assert [row.object.users for row in serializers.deserialize("json", dump)] == SETS

    for row in rows:
        row.users = row.users | {5}
    audiences.bulk_update(rows, ["users"])
    raw = Audience.objects.raw("SELECT * FROM django_app_audience ORDER BY tag")
    assert [row.users for row in raw] == [ids | {5} for ids in SETS]
    audiences.delete()


def check_operators() -> None:
    audiences.create(tag="a", users=A)
    for expression, answer in (
        (BitmapOr("users", BitmapAnd(B, C)), A | B & C),
        (BitmapAndNot(BitmapOr("users", B), C), (A | B) - C),
        (BitmapAndNot(B, F("users"), C), B - A - C),
        (BitmapXor("users", B), A ^ B),
    ):
        assert audiences.values(ids=expression).get()["ids"] == answer, expression
    for lookup, value, found in (
        ("contains", min(A), True),
        ("contains", A | B, False),
        ("contains", [], True),
        ("contained_by", A | B, True),
        ("contained_by", B, False),
        ("overlap", B, True),
        ("overlap", B - A, False),
        ("overlap", audiences.values("users"), True),
        ("popcount", len(A), True),
        ("popcount__gt", len(A), False),
    ):
        assert audiences.filter(**{f"users__{lookup}": value}).exists() == found, lookup

    customers.bulk_create(Customer(id=i) for i in range(1, 100))
    for ids in A, [], [2**40]:
        members = customers.filter(id__in_bitmap=ids).aggregate(ids=BitmapAgg("id"))["ids"]
        assert members == set(range(1, 100)) & set(ids)
    assert customers.exclude(id__in_bitmap=A).count() == len(set(range(1, 100)) - A)
    assert customers.none().aggregate(ids=BitmapAgg("id"))["ids"] == set()
    tags = audiences.filter(users__contains=OuterRef("id")).values("tag")
    assert [c.id for c in customers.annotate(tag=tags) if c.tag] == sorted(A & set(range(1, 100)))


with transaction.atomic():
    check_sizes()
    check_operators()
    transaction.set_rollback(True)
