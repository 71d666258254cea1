#include "index/dictionary.h"

#include "common/hashfn.h"
#include "utils/datum.h"

typedef struct CodeEntry {
    Datum value;
    uint32 code;
    uint32 hash;
    char status;
} CodeEntry;

static inline uint32 hash_value(const IndexColumn *type, Datum value)
{
    if (type->by_value)
        return murmurhash32((uint32)value ^ (uint32)(((uint64)value >> 32) * 0x9E3779B1));
    return hash_bytes((const unsigned char *)DatumGetPointer(value), (int)value_size(type, value));
}

static inline bool same_value(const IndexColumn *type, Datum a, Datum b)
{
    if (type->by_value)
        return a == b;

    Size size = value_size(type, a);

    return size == value_size(type, b) && memcmp(DatumGetPointer(a), DatumGetPointer(b), size) == 0;
}

#define SH_PREFIX codes
#define SH_ELEMENT_TYPE CodeEntry
#define SH_KEY_TYPE Datum
#define SH_KEY value
#define SH_HASH_KEY(table, key) hash_value((table)->private_data, key)
#define SH_EQUAL(table, a, b) same_value((table)->private_data, a, b)
#define SH_STORE_HASH
#define SH_GET_HASH(table, entry) (entry)->hash
#define SH_SCOPE static inline __attribute__((unused))
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

void dictionary_init(Dictionary *dictionary, const IndexColumn *type, MemoryContext context)
{
    *dictionary = (Dictionary){.capacity = 16,
                               .values = MemoryContextAlloc(context, 16 * sizeof(Datum)),
                               .codes = codes_create(context, 16, (void *)type)};
}

/* A Datum's bits beyond the type's length may be anything. */
static inline Datum as_key(const IndexColumn *type, Datum value)
{
    int spare = type->by_value ? 64 - BITS_PER_BYTE * type->length : 0;

    return (Datum)((int64)((uint64)value << spare) >> spare);
}

int64 dictionary_find(const Dictionary *dictionary, Datum value)
{
    const CodeEntry *entry =
        codes_lookup(dictionary->codes, as_key(dictionary->codes->private_data, value));

    return entry ? (int64)entry->code : -1;
}

uint32 dictionary_code(Dictionary *dictionary, Datum value)
{
    const IndexColumn *type = dictionary->codes->private_data;
    bool found;
    CodeEntry *entry = codes_insert(dictionary->codes, as_key(type, value), &found);

    if (found)
        return entry->code;

    MemoryContext caller = MemoryContextSwitchTo(dictionary->codes->ctx);

    if (dictionary->count == dictionary->capacity) {
        dictionary->capacity *= 2;
        dictionary->values =
            repalloc_huge(dictionary->values, dictionary->capacity * sizeof(Datum));
    }
    entry->value = datumCopy(entry->value, type->by_value, type->length);
    entry->code = dictionary->count++;
    dictionary->values[entry->code] = entry->value;
    MemoryContextSwitchTo(caller);
    return entry->code;
}
