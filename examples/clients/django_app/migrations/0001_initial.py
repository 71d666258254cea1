from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.operations import CreateExtension
from django.db import migrations, models

from django_app.bitmap import BitmapField, BitmapIndex


class Migration(migrations.Migration):
    initial = True
    operations = [
        CreateExtension("pgbloom"),
        migrations.CreateModel(
            "Audience",
            [
                ("tag", models.TextField(primary_key=True, serialize=False)),
                ("users", BitmapField()),
            ],
        ),
        migrations.CreateModel(
            "Customer",
            [
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("country", models.TextField()),
                ("plan", models.TextField()),
            ],
        ),
        migrations.AddIndex("audience", GinIndex(fields=["users"], name="audience_users")),
        migrations.AddIndex(
            "customer", BitmapIndex(fields=["country", "plan"], name="customer_segments")
        ),
    ]
