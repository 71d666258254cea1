"""After migrating, run: python -m django shell -c 'import django_app.queries'"""

from django.db import transaction

from django_app.bitmap import BitmapAgg, BitmapAnd, BitmapAndNot, BitmapOr, Popcount
from django_app.models import Audience, Customer

with transaction.atomic():
    Customer.objects.bulk_create(Customer(id=i, country="NO", plan="pro") for i in (2, 3, 4))

    Audience.objects.create(tag="buyer", users=range(5000))
    Audience.objects.update(users=BitmapAndNot(BitmapOr("users", [7000, 7001]), 3))
    assert Audience.objects.get(tag="buyer").users == {*range(5000), 7000, 7001} - {3}

    assert Audience.objects.get(users__contains=7000).tag == "buyer"
    assert Audience.objects.values(n=Popcount(BitmapAnd("users", {2, 3, 4}))).get() == {"n": 2}

    buyers = Audience.objects.filter(tag="buyer").values("users")
    customers = Customer.objects.filter(id__in_bitmap=buyers)
    assert customers.aggregate(ids=BitmapAgg("id")) == {"ids": {2, 4}}

    transaction.set_rollback(True)
