import os

INSTALLED_APPS = ["django.contrib.postgres", "django_app"]
# The other PG* variables say where the server is.
DATABASES = {
    "default": {"ENGINE": "django.db.backends.postgresql", "NAME": os.environ["PGDATABASE"]}
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
