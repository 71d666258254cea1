/* The Bloom filter of a Parquet column chunk: a Thrift header, then a split-block bitset. */
#ifndef PGBLOOM_BLOOMFILTER_PARQUET_H
#define PGBLOOM_BLOOMFILTER_PARQUET_H

#include "bloomfilter/filter.h"

/* A new filter from bytes that may be anything. NULL, a chunk without a filter, holds every key. */
extern BloomFilter *bloom_parse_parquet(const bytea *bytes, const char *column_type);

#endif
