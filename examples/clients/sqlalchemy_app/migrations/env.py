from alembic import context
from sqlalchemy import create_engine

from sqlalchemy_app.models import Base

with create_engine("postgresql+psycopg://").connect() as connection:
    context.configure(connection=connection, target_metadata=Base.metadata)
    with context.begin_transaction():
        context.run_migrations()
