from django.contrib.postgres.indexes import GinIndex
from django.db import models

from django_app.bitmap import BitmapField, BitmapIndex


class Audience(models.Model):
    tag = models.TextField(primary_key=True)
    users = BitmapField()

    class Meta:
        indexes = [GinIndex(fields=["users"], name="audience_users")]


class Customer(models.Model):
    country = models.TextField()
    plan = models.TextField()

    class Meta:
        indexes = [BitmapIndex(fields=["country", "plan"], name="customer_segments")]
