"""Sets and filters with asyncpg. It connects as the PG* variables say."""

import asyncio

import asyncpg

import id_sets


async def register(db: asyncpg.Connection, schema: str = "public") -> None:
    """Call it for each connection, or give it to create_pool as init."""
    await db.set_type_codec(
        "bitmap",
        schema=schema,
        encoder=id_sets.to_bytes,
        decoder=id_sets.from_bytes,
        format="binary",
    )
    for name in "bloomfilter", "countingbloom":
        await db.set_type_codec(name, schema=schema, encoder=bytes, decoder=bytes, format="binary")


async def main() -> None:
    db = await asyncpg.connect()
    await db.execute("CREATE EXTENSION IF NOT EXISTS pgbloom")
    await register(db)

    await db.execute("CREATE TEMP TABLE audience (tag text PRIMARY KEY, users bitmap NOT NULL)")
    await db.execute("INSERT INTO audience VALUES ($1, $2)", "buyer", range(5000))
    await db.execute("UPDATE audience SET users = (users | $1) - $2", [7000, 7001], 3)

    users = await db.fetchval("SELECT users FROM audience WHERE users @> $1", 7000)
    assert users == {*range(5000), 7000, 7001} - {3}

    seen = await db.fetchval("SELECT bloom_add_all(bloom_empty(1000), $1::bigint[])", [8, 9])
    assert await db.fetchval("SELECT $1::bloomfilter @> $2::bigint", seen, 8)
    await db.close()


if __name__ == "__main__":
    asyncio.run(main())
