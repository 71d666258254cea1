-- What a call costs on a set of a few hundred members, where comparing two integers costs 1.

ALTER FUNCTION bitmap_min(bitmap) COST 5;
ALTER FUNCTION bitmap_max(bitmap) COST 5;
ALTER FUNCTION bitmap_nth(bitmap, bigint) COST 5;
ALTER FUNCTION bitmap_rank(bitmap, bigint) COST 5;
ALTER FUNCTION bitmap_ne(bitmap, bitmap) COST 5;
ALTER FUNCTION bitmap_lt(bitmap, bitmap) COST 5;
ALTER FUNCTION bitmap_le(bitmap, bitmap) COST 5;
ALTER FUNCTION bitmap_gt(bitmap, bitmap) COST 5;
ALTER FUNCTION bitmap_ge(bitmap, bitmap) COST 5;
ALTER FUNCTION bitmap_cmp(bitmap, bitmap) COST 5;
ALTER FUNCTION bitmap_hash(bitmap) COST 5;
ALTER FUNCTION bitmap_hash_extended(bitmap, bigint) COST 5;

ALTER FUNCTION bitmap_add(bitmap, bigint) COST 20;
ALTER FUNCTION bitmap_remove(bitmap, bigint) COST 20;
ALTER FUNCTION bitmap_range(bigint, bigint) COST 20;
ALTER FUNCTION bitmap_clip(bitmap, bigint, bigint) COST 20;
ALTER FUNCTION bitmap_page(bitmap, bigint, bigint, boolean) COST 20;

ALTER FUNCTION bitmap_and(bitmap, bitmap) COST 50;
ALTER FUNCTION bitmap_or(bitmap, bitmap) COST 50;
ALTER FUNCTION bitmap_xor(bitmap, bitmap) COST 50;
ALTER FUNCTION bitmap_andnot(bitmap, bitmap) COST 50;
ALTER FUNCTION bitmap_jaccard(bitmap, bitmap) COST 50;
ALTER FUNCTION bitmap_shift(bitmap, bigint) COST 50;

ALTER FUNCTION bitmap_from_array(smallint[]) COST 100;
ALTER FUNCTION bitmap_from_array(integer[]) COST 100;
ALTER FUNCTION bitmap_from_array(bigint[]) COST 100;
ALTER FUNCTION bitmap_to_int4_array(bitmap) COST 100;
ALTER FUNCTION bitmap_to_int8_array(bitmap) COST 100;
ALTER FUNCTION bitmap_to_multirange(bitmap) COST 100;
ALTER FUNCTION bitmap_to_varbit(bitmap) COST 100;
ALTER FUNCTION bitmap_from_multirange(int8multirange) COST 100;
ALTER FUNCTION bitmap_from_varbit(varbit) COST 100;
ALTER FUNCTION bitmap_from_bytea(bytea) COST 100;
ALTER FUNCTION bitmap_send(bitmap) COST 100;
ALTER FUNCTION bitmap_from_roaring32(bytea, boolean) COST 100;
ALTER FUNCTION bitmap_to_roaring32(bitmap, boolean) COST 100;

ALTER FUNCTION bitmap_fused(text, bitmap, "any") COST 100;
ALTER FUNCTION bitmap_fused_count(text, bitmap, "any") COST 50;
