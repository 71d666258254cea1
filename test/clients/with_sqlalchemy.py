"""The Bitmap type against Python's own sets, on a database that Alembic has migrated."""

import asyncio

from sqlalchemy import (
    Connection,
    MetaData,
    Table,
    create_engine,
    func,
    insert,
    literal,
    select,
    text,
    union_all,
)
from sqlalchemy.ext.asyncio import create_async_engine
from sqlalchemy.orm import Session

from samples import SETS, A, B, C
from sqlalchemy_app.bitmap import Bitmap
from sqlalchemy_app.models import Audience, Customer


def check_sizes(db: Connection) -> None:
    table = Table("audience", MetaData(), autoload_with=db)
    users = table.c.users
    assert isinstance(users.type, Bitmap)
    for ids in SETS:
        assert db.scalar(insert(table).values(tag="t", users=ids).returning(users)) == ids
        assert db.scalar(text("SELECT users::bigint[] FROM audience")) == sorted(ids)
        assert db.scalars(union_all(select(users), select(users))).all() == [ids, ids]
        assert db.scalar(select(func.bit_or(users, type_=Bitmap)).where(users == ids)) == ids
        db.execute(table.delete())
    assert db.scalar(select(literal(None, Bitmap))) is None


def check_operators(session: Session) -> None:
    row = Audience(tag="a", users=A)
    session.add(row)
    a, b, c = Audience.users, literal(B, Bitmap), literal(C, Bitmap)
    for expression, answer in (
        (a | b & c, A | B & C),
        ((a | b) & c, (A | B) & C),
        ((a | B) - C, (A | B) - C),
        (a - (b - c), A - (B - C)),
        (a - b - c, A - B - C),
        (a & b | c, A & B | C),
        (B - a, B - A),
        (a.bitwise_xor(b | c), A ^ (B | C)),
        (a.contains(min(A)), True),
        (a.contains(b | a), False),
        ((a | b).contains(B), True),
        (~a.contains(9999), True),
        (a.contained_by(A | B), True),
        (a.overlap(b - a), False),
        (a | b == A | B, True),
        (a == a | b, False),
    ):
        assert session.scalar(select(expression)) == answer, expression

    session.refresh(row)
    row.users |= {9999}
    assert session.scalar(select(a)) == A | {9999}

    session.add_all(Customer(id=i, country="NO", plan="pro") for i in (1, 2))
    assert session.scalars(
        select(Customer.id).where(literal([2, 3], Bitmap).contains(Customer.id))
    ).all() == [2]


def check(db: Connection) -> None:
    check_sizes(db)
    check_operators(Session(db))


async def check_with_asyncpg() -> None:
    engine = create_async_engine("postgresql+asyncpg://")
    async with engine.connect() as db:
        await db.run_sync(check)
    await engine.dispose()


with create_engine("postgresql+psycopg://").connect() as connection:
    check(connection)
asyncio.run(check_with_asyncpg())
