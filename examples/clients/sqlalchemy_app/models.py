from sqlalchemy import BigInteger, Index, Text
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from sqlalchemy_app.bitmap import Bitmap


class Base(DeclarativeBase):
    pass


class Audience(Base):
    __tablename__ = "audience"
    __table_args__ = (Index("audience_users", "users", postgresql_using="gin"),)

    tag: Mapped[str] = mapped_column(Text, primary_key=True)
    users: Mapped[frozenset[int]] = mapped_column(Bitmap)


class Customer(Base):
    __tablename__ = "customer"
    __table_args__ = (Index("customer_segments", "country", "plan", postgresql_using="bitmap"),)

    id: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    country: Mapped[str] = mapped_column(Text)
    plan: Mapped[str] = mapped_column(Text)
