"""Run "alembic upgrade head" first. It connects as the PG* variables say, and commits nothing."""

from sqlalchemy import create_engine, func, select, update
from sqlalchemy.orm import Session

from sqlalchemy_app.bitmap import Bitmap
from sqlalchemy_app.models import Audience, Customer

with Session(create_engine("postgresql+psycopg://")) as session:
    session.add_all(Customer(id=i, country="NO", plan="pro") for i in (2, 3, 4))

    session.add(Audience(tag="buyer", users=range(5000)))
    session.execute(update(Audience).values(users=(Audience.users | [7000, 7001]) - 3))
    assert session.get_one(Audience, "buyer").users == {*range(5000), 7000, 7001} - {3}

    assert session.scalar(select(Audience.tag).where(Audience.users.contains(7000))) == "buyer"
    assert session.scalar(select(func.popcount(Audience.users & {2, 3, 4}))) == 2

    buyers = select(Audience.users).where(Audience.tag == "buyer").scalar_subquery()
    ids = select(func.bitmap_agg(Customer.id, type_=Bitmap)).where(buyers.contains(Customer.id))
    assert session.scalar(ids) == frozenset({2, 4})
