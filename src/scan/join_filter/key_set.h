/*
 * The keys of a hash join's build side, as 64-bit words: first gathered, then made into a filter.
 * Integers in a narrow range make an exact bitset, and all other keys a split-block Bloom filter.
 */
#ifndef PGBLOOM_SCAN_JOIN_FILTER_KEY_SET_H
#define PGBLOOM_SCAN_JOIN_FILTER_KEY_SET_H

#include "bloomfilter/layer.h"

/* The keys that one process has seen. Those that outgrow their buffer go into `overflow`. */
typedef struct JoinKeyPart {
    uint64 *words;
    Size count;
    Size allocated;
    uint64 total; /* with those in the overflow */
    int64 least;
    int64 greatest;
    uint64 *overflow; /* a Bloom filter of the greatest size, or NULL */
    bool too_many;
} JoinKeyPart;

typedef enum JoinKeySetKind {
    JOIN_KEYS_UNBUILT,
    JOIN_KEYS_TOO_MANY,
    JOIN_KEYS_BITSET,
    JOIN_KEYS_BLOOM
} JoinKeySetKind;

typedef struct JoinKeySet {
    MemoryContext context;
    bool of_integers; /* otherwise the words are hashes */
    Size max_bytes;   /* of the filter */
    JoinKeyPart own;

    JoinKeySetKind kind;
    Size bytes;
    uint64 keys; /* with repeats */
    int64 least; /* of integers */
    int64 greatest;
    uint64 *bits; /* from `least` on */
    BloomLayer bloom;
} JoinKeySet;

/* The set takes at most work_mem, under the current context. */
extern void join_keys_init(JoinKeySet *set, bool of_integers);

/* Empties the set, and frees all that is in its context. */
extern void join_keys_reset(JoinKeySet *set);

extern void join_keys_make_room(JoinKeySet *set);

static inline void join_keys_add(JoinKeySet *set, uint64 word)
{
    if (unlikely(set->own.count == set->own.allocated))
        join_keys_make_room(set);
    set->own.words[set->own.count++] = word;
}

/* Ends the gathering, after which `own` may be copied to other processes. */
extern void join_keys_finish(JoinKeySet *set);

/* Makes the filter from every process's part, and frees this one's. */
extern void join_keys_build(JoinKeySet *set, const JoinKeyPart *parts, int count);

/* Sets passes[i] to whether word i may be a key. */
extern void join_keys_test(const JoinKeySet *set, const uint64 *words, int count, bool *passes);

/* The least integer from `from` on that may be a key. False if there is none. */
extern bool join_keys_next(const JoinKeySet *set, int64 from, int64 *next);

#endif
