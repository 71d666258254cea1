"""The spellings of docs/applications.md, with and without the codecs."""

import asyncio

import asyncpg
from pyroaring import BitMap

from asyncpg_app import register
from samples import SETS

SET = "'{1,3}'::bitmap"
ROARING = BitMap([1, 2]).serialize()
# A query that needs the codecs, its spelling without them, the parameter and the answer.
IDIOMS: list[tuple[str, str, object, object]] = [
    ("$1::bitmap::text", "$1::bigint[]::bitmap::text", [2, 1], "{1,2}"),
    ("$1::bitmap::text", "$1::bytea::bitmap::text", ROARING, "{1,2}"),
    (f"({SET} | $1)::text", f"({SET} | $1::bigint[]::bitmap)::text", [5], "{1,3,5}"),
    (f"({SET} - $1)::text", f"({SET} - $1::bigint)::text", 3, "{1}"),
    (f"{SET} @> $1", f"{SET} @> $1::bigint", 3, True),
    (f"$1 <@ {SET}", f"$1::bigint <@ {SET}", 2, False),
    ("3 <@ $1", "3 <@ $1::bigint[]::bitmap", [3], True),
]


async def refuses(db: asyncpg.Connection, expression: str, value: object) -> bool:
    try:
        await db.fetchval(f"SELECT {expression}", value)
    except asyncpg.DataError:
        return True
    return False


async def main() -> None:
    plain = await asyncpg.connect()
    seen = await plain.fetchval("SELECT bloom_agg(8)::bytea")
    filters = [("$1::bloomfilter @> 8", "$1::bytea::bloomfilter @> 8", seen, True)]

    async with asyncpg.create_pool(init=register, min_size=1) as pool, pool.acquire() as db:
        for short, long, value, answer in IDIOMS + filters:
            assert await refuses(plain, short, value), short
            assert await plain.fetchval(f"SELECT {long}", value) == answer, long
            assert await db.fetchval(f"SELECT {short}", value) == answer, short
            assert await db.fetchval(f"SELECT {long}", value) == answer, long

        for wrong in "12", "", ["1"], [1.5], [2**63], [None]:
            assert await refuses(db, "$1::bitmap", wrong), wrong
        assert await db.fetchval("SELECT $1::text::bitmap", "1\r\n2\r\n") == {1, 2}
        assert await db.fetchval("SELECT $1::bitmap", None) is None
        counting = await db.fetchval("SELECT counting_bloom_agg(8, 10)")
        assert await db.fetchval("SELECT $1::countingbloom @> 8", counting)

        await db.execute("CREATE TEMP TABLE sets (n int, ids bitmap)")
        await db.copy_records_to_table("sets", records=enumerate(SETS))
        rows = await db.fetch("SELECT ids, ids::bigint[] FROM sets ORDER BY n")
        assert [tuple(row) for row in rows] == [(ids, sorted(ids)) for ids in SETS]
    await plain.close()


asyncio.run(main())
