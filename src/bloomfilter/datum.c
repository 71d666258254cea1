#include "bloomfilter/datum.h"

#include "utils/memutils.h"

#include "bloomfilter/growth.h"
#include "bloomfilter/shape.h"

BloomFilter *bloom_new(bool counting)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "Bloom filter", ALLOCSET_SMALL_SIZES);
    BloomFilter *filter = MemoryContextAllocZero(context, sizeof(BloomFilter));

    EOH_init_header(&filter->object, &bloom_methods, context);
    filter->counting = counting;
    return filter;
}

static Size flat_size(ExpandedObjectHeader *object)
{
    BloomFilter *filter = (BloomFilter *)object;

    bloom_check_merged(filter);
    if (object->eoh_context != NULL) {
        /* A sort calls this in its bump context, where nothing can be freed. A view is flushed. */
        MemoryContext caller = MemoryContextSwitchTo(object->eoh_context);

        bloom_flush(filter);
        MemoryContextSwitchTo(caller);
    }
    return stored_sealed_size(VARHDRSZ + bloom_export_size(filter, filter->list.count));
}

static void flatten_into(ExpandedObjectHeader *object, void *result, Size allocated)
{
    BloomFilter *filter = (BloomFilter *)object;
    char *bytes = result;
    Size offset = bloom_layer_offset(filter->layer_count);
    BloomHeader header = {.magic = filter->counting ? BLOOM_MAGIC_COUNTING : BLOOM_MAGIC_PLAIN,
                          .version = BLOOM_FORMAT_VERSION,
                          .hashed = filter->hashed,
                          .kind = filter->kind,
                          .fpp = filter->fpp,
                          .capacity = filter->capacity,
                          .layer_count = filter->layer_count,
                          .list_count = filter->list.count};

    Assert(filter->list.sorted == filter->list.count);
    memcpy(bytes, &header, sizeof(header));
    for (int i = 0; i < filter->layer_count; i++) {
        BloomLayer *layer = &filter->layers[i];
        Size size = bloom_layer_bytes(&layer->head, filter->counting);

        if (layer->head.weight == BLOOM_WEIGHT_STALE)
            layer->head = bloom_layer_measure(layer, layer);
        memcpy(bytes + bloom_layer_offset(i), &layer->head, sizeof(BloomLayerHeader));
        copy_interruptibly(bytes + offset, layer->words, size);
        offset += size;
    }
    copy_interruptibly(bytes + offset, filter->list.hashes, filter->list.count * sizeof(uint64));
    stored_seal(bytes, offset + filter->list.count * sizeof(uint64));
}

const ExpandedObjectMethods bloom_methods = {flat_size, flatten_into};

struct varlena *bloom_flatten(BloomFilter *filter)
{
    Size size = flat_size(&filter->object);
    struct varlena *result = palloc(size);

    flatten_into(&filter->object, result, size);
    return result;
}

Datum bloom_result(BloomFilter *filter)
{
    struct varlena *result = bloom_flatten(filter);

    MemoryContextDelete(filter->object.eoh_context);
    return PointerGetDatum(result);
}

const BloomHeader *bloom_read_headers(StoredValue *value, StoredWindow *window)
{
    const BloomHeader *header = (const BloomHeader *)stored_read(
        value, window, 0, sizeof(BloomHeader), 32 * sizeof(BloomLayerHeader));

    if (header->version != BLOOM_FORMAT_VERSION)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("this filter is stored in format version %d", header->version),
                errhint("Install the release of pgbloom that wrote it, or a later one."));
    return (const BloomHeader *)stored_read(value, window, 0,
                                            bloom_layer_offset(header->layer_count), 0);
}

/* Points a view at a value's headers, and at the rest if `bytes` is the whole value. */
static void make_view(BloomFilter *view, const BloomHeader *header, const char *bytes)
{
    const BloomLayerHeader *heads = (const BloomLayerHeader *)(header + 1);
    Size offset = bloom_layer_offset(header->layer_count);

    *view = (BloomFilter){.counting = header->magic == BLOOM_MAGIC_COUNTING,
                          .hashed = bloom_header_hashed(header),
                          .kind = header->kind,
                          .fpp = header->fpp,
                          .capacity = header->capacity,
                          .layer_count = (int)header->layer_count,
                          .layers = palloc(header->layer_count * sizeof(BloomLayer)),
                          .list = {.count = header->list_count, .sorted = header->list_count}};
    for (int i = 0; i < view->layer_count; i++) {
        view->layers[i] = (BloomLayer){heads[i], bytes != NULL ? (uint64 *)(bytes + offset) : NULL};
        offset += bloom_layer_bytes(&heads[i], view->counting);
    }
    view->list.hashes = bytes != NULL ? (uint64 *)(bytes + offset) : NULL;
}

BloomFilter *bloom_read(BloomReader *reader, Datum datum, FmgrInfo *flinfo, int argument,
                        BloomReadDepth depth)
{
    BloomFilter *filter = expanded_object(datum, &bloom_methods);

    if (filter != NULL) {
        bloom_flush(filter);
        return filter;
    }

    StoredValue *value = &reader->value;
    StoredWindow window = {0};

    stored_open(value, datum, flinfo, argument);
    if (depth == BLOOM_READ_ALL)
        stored_whole(value);
    make_view(&reader->view, bloom_read_headers(value, &window), value->bytes);
    stored_window_close(&window);
    return &reader->view;
}

/* Each of these says what is wrong, or returns NULL. */

static const char *check_header(const BloomHeader *header, bool counting)
{
    bool is_imported_kind = header->kind == BLOOM_KEY_INTEGER || header->kind == BLOOM_KEY_TEXT;

    if (header->magic != (counting ? BLOOM_MAGIC_COUNTING : BLOOM_MAGIC_PLAIN))
        return counting ? "The bytes do not start with \"CF\"."
                        : "The bytes do not start with \"BF\". A Parquet filter is read by "
                          "bloom_from_parquet.";
    if (header->version != BLOOM_FORMAT_VERSION)
        return psprintf("Format version %d is not known to this release.", header->version);
    if (!bloom_key_kind_is_valid(header->kind))
        return "The key kind is not known.";
    if (header->kind == BLOOM_KEY_NONE  ? header->hashed != 0
        : is_imported_kind && !counting ? header->hashed == 0 || header->hashed > BLOOM_HASHED_BOTH
                                        : header->hashed != BLOOM_HASHED_NATIVE)
        return "The hashing does not suit the key kind.";
    if (header->fpp == 0 ? header->capacity != 0
                         : !(header->fpp >= BLOOM_MIN_FPP && header->fpp <= BLOOM_MAX_FPP))
        return "The false-positive rate is out of range.";
    if (header->layer_count > BLOOM_MAX_LAYERS || header->list_count > MAX_EXPORT_BYTES)
        return "There are too many layers or hashes.";
    if (header->fpp == 0 && header->layer_count == 0 && header->kind != BLOOM_KEY_NONE)
        return "A filter without a shape has a key kind.";
    if (header->list_count > 0 && (header->kind == BLOOM_KEY_NONE || header->fpp == 0 || counting))
        return "This sort of filter cannot have a list of hashes.";
    if (header->fpp != 0 && header->capacity == 0 && (header->layer_count > 0 || counting))
        return "The capacity is missing.";
    if (counting && header->layer_count != (header->fpp != 0))
        return "A counting filter must have one layer.";
    return NULL;
}

static const char *check_layer_header(const BloomLayerHeader *head, const BloomFilter *filter)
{
    if (head->bits == 0 || head->hashes == 0 || head->hashes > BLOOM_MAX_HASHES ||
        (head->layout == BLOOM_SPLIT_BLOCK
             ? head->hashes != BLOOM_BLOCK_WORDS || head->bits % BLOOM_BLOCK_BITS != 0
             : head->layout != BLOOM_CLASSIC))
        return "A layer's layout, bits or hashes are invalid.";
    if (bloom_layer_is_fixed(head) ? filter->counting
                                   : head->limit > head->bits || filter->fpp == 0)
        return "A layer's limit is invalid.";
    return NULL;
}

static const char *check_layer_words(const BloomLayer *layer, const BloomFilter *filter)
{
    uint64 used = (uint64)layer->head.bits * (filter->counting ? 4 : 1);
    BloomLayerHeader actual =
        filter->counting ? (BloomLayerHeader){0} : bloom_layer_measure(layer, layer);

    if (used % 64 != 0 && layer->words[used / 64] >> (used % 64) != 0)
        return "A layer has bits set beyond its end.";
    if (actual.set != layer->head.set || actual.weight != layer->head.weight)
        return "A layer's bits do not match its header.";
    if (filter->kind == BLOOM_KEY_NONE)
        for (Size i = 0; i < (used + 63) / 64; i++)
            if (layer->words[i] != 0)
                return "A filter without a key kind has bits set.";
    return NULL;
}

/* `length` is that of the exported form, which follows the length word. */
static const char *check_value(const char *value, Size length, bool counting)
{
    const BloomHeader *header = (const BloomHeader *)value;
    const char *problem;
    BloomFilter view;

    if (VARHDRSZ + length < sizeof(BloomHeader))
        return "The header is cut short.";
    if ((problem = check_header(header, counting)) != NULL)
        return problem;
    if (VARHDRSZ + length < bloom_layer_offset(header->layer_count))
        return "The layers' headers are cut short.";
    make_view(&view, header, NULL);

    Size expected = bloom_export_size(&view, view.list.count);

    if (length != expected)
        return psprintf("The headers call for %zu bytes, but there are %zu.", expected, length);
    make_view(&view, header, value);
    for (int i = 0; i < view.layer_count; i++)
        if ((problem = check_layer_header(&view.layers[i].head, &view)) != NULL ||
            (problem = check_layer_words(&view.layers[i], &view)) != NULL)
            return problem;
    for (Size i = 1; i < view.list.count; i++) {
        CHECK_FOR_INTERRUPTS();
        if (view.list.hashes[i - 1] >= view.list.hashes[i])
            return "The hashes are not in ascending order.";
    }
    return NULL;
}

struct varlena *bloom_parse(const char *bytes, Size length, bool counting)
{
    const char *type = bloom_type_name(counting);

    if (length > MAX_EXPORT_BYTES)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("a %s cannot exceed %zu MB", type, MAX_EXPORT_BYTES / 1000000),
                errhint("Split the keys by hash among several filters."));

    char *value = palloc(stored_sealed_size(VARHDRSZ + length));

    copy_interruptibly(value + VARHDRSZ, bytes, length);

    const char *problem = check_value(value, length, counting);

    if (problem != NULL)
        ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
                errmsg("invalid bytes for type %s", type), errdetail_internal("%s", problem));
    stored_seal(value, VARHDRSZ + length);
    return (struct varlena *)value;
}
