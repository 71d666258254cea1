"""Create the extension, the tables and their indexes."""

import sqlalchemy as sa
from alembic import op

from sqlalchemy_app.bitmap import Bitmap

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.execute("CREATE EXTENSION IF NOT EXISTS pgbloom")
    op.create_table(
        "audience",
        sa.Column("tag", sa.Text, primary_key=True),
        sa.Column("users", Bitmap, nullable=False),
    )
    op.create_table(
        "customer",
        sa.Column("id", sa.BigInteger, primary_key=True),
        sa.Column("country", sa.Text, nullable=False),
        sa.Column("plan", sa.Text, nullable=False),
    )
    op.create_index("audience_users", "audience", ["users"], postgresql_using="gin")
    op.create_index("customer_segments", "customer", ["country", "plan"], postgresql_using="bitmap")


def downgrade() -> None:
    op.drop_table("customer")
    op.drop_table("audience")
