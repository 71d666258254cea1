#include "bloomfilter/format.h"

#include "utils/memutils.h"

#include "bloomfilter/merge.h"
#include "bloomfilter/shape.h"

Size format_export_size(const Filter *filter, Size list_count)
{
    Size size = format_layer_offset(filter->layer_count) - VARHDRSZ + list_count * sizeof(uint64);

    for (int i = 0; i < filter->layer_count; i++)
        size += layer_bytes(&filter->layers[i].head, filter->counting);
    return size;
}

static Size flat_size(ExpandedObjectHeader *object)
{
    Filter *filter = (Filter *)object;

    merge_check(filter);
    if (object->eoh_context != NULL) {
        /* A sort calls this in its bump context, where nothing can be freed. A view is settled. */
        MemoryContext caller = MemoryContextSwitchTo(object->eoh_context);

        filter_settle(filter);
        MemoryContextSwitchTo(caller);
    }
    return stored_sealed_size(VARHDRSZ + format_export_size(filter, filter->list.count));
}

static void flatten_into(ExpandedObjectHeader *object, void *result, Size allocated)
{
    Filter *filter = (Filter *)object;
    char *bytes = result;
    Size offset = format_layer_offset(filter->layer_count);
    FilterHeader header = {.magic = filter->counting ? MAGIC_COUNTING : MAGIC_PLAIN,
                           .version = FORMAT_VERSION,
                           .hashed = filter->hashed,
                           .kind = filter->kind,
                           .fpp = filter->fpp,
                           .capacity = filter->capacity,
                           .layer_count = filter->layer_count,
                           .list_count = filter->list.count};

    memcpy(bytes, &header, sizeof(header));
    for (int i = 0; i < filter->layer_count; i++) {
        Layer *layer = &filter->layers[i];
        Size size = layer_bytes(&layer->head, filter->counting);

        if (layer->head.weight == WEIGHT_STALE)
            layer->head = layer_measure(layer, layer);
        memcpy(bytes + format_layer_offset(i), &layer->head, sizeof(LayerHeader));
        copy_interruptibly(bytes + offset, layer->words, size);
        offset += size;
    }
    copy_interruptibly(bytes + offset, filter->list.hashes, filter->list.count * sizeof(uint64));
    stored_seal(bytes, offset + filter->list.count * sizeof(uint64));
}

const ExpandedObjectMethods filter_methods = {flat_size, flatten_into};

struct varlena *format_flatten(Filter *filter)
{
    Size size = flat_size(&filter->object);
    struct varlena *result = palloc(size);

    flatten_into(&filter->object, result, size);
    return result;
}

Datum filter_result(Filter *filter)
{
    struct varlena *result = format_flatten(filter);

    MemoryContextDelete(filter->object.eoh_context);
    return PointerGetDatum(result);
}

const FilterHeader *format_read_headers(StoredValue *value, StoredWindow *window)
{
    const FilterHeader *header = (const FilterHeader *)stored_read(
        value, window, 0, sizeof(FilterHeader), 32 * sizeof(LayerHeader));

    if (header->version != FORMAT_VERSION)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("this filter is stored in format version %d", header->version),
                errhint("Install the release of pgbloom that wrote it, or a later one."));
    return (const FilterHeader *)stored_read(value, window, 0,
                                             format_layer_offset(header->layer_count), 0);
}

/* Points a view at a value's headers, and at the rest if `bytes` is the whole value. */
static void make_view(Filter *view, const FilterHeader *header, const char *bytes)
{
    const LayerHeader *heads = (const LayerHeader *)(header + 1);
    Size offset = format_layer_offset(header->layer_count);

    *view = (Filter){.counting = header->magic == MAGIC_COUNTING,
                     .hashed = header->hashed,
                     .kind = header->kind,
                     .fpp = header->fpp,
                     .capacity = header->capacity,
                     .layer_count = (int)header->layer_count,
                     .layers = palloc(header->layer_count * sizeof(Layer)),
                     .list = {.count = header->list_count, .sorted = header->list_count}};
    for (int i = 0; i < view->layer_count; i++) {
        view->layers[i] = (Layer){heads[i], bytes != NULL ? (uint64 *)(bytes + offset) : NULL};
        offset += layer_bytes(&heads[i], view->counting);
    }
    view->list.hashes = bytes != NULL ? (uint64 *)(bytes + offset) : NULL;
}

Filter *filter_read(FilterReader *reader, Datum datum, FmgrInfo *flinfo, int argument,
                    ReadDepth depth)
{
    Filter *filter = expanded_object(datum, &filter_methods);

    if (filter != NULL) {
        filter_settle(filter);
        return filter;
    }

    StoredValue *value = &reader->value;
    StoredWindow window = {0};

    stored_open(value, datum, flinfo, argument);
    if (depth == READ_ALL)
        stored_whole(value);
    make_view(&reader->view, format_read_headers(value, &window), value->bytes);
    stored_window_close(&window);
    return &reader->view;
}

/* Each of these says what is wrong, or returns NULL. */

static const char *check_header(const FilterHeader *header, bool counting)
{
    bool is_imported_kind = header->kind == KEY_INTEGER || header->kind == KEY_TEXT;

    if (header->magic != (counting ? MAGIC_COUNTING : MAGIC_PLAIN))
        return counting ? "The bytes do not start with \"CF\"."
                        : "The bytes do not start with \"BF\". A Parquet filter is read by "
                          "bloom_from_parquet.";
    if (header->version != FORMAT_VERSION)
        return psprintf("Format version %d is not known to this release.", header->version);
    if (!key_kind_is_valid(header->kind))
        return "The key kind is not known.";
    if (header->kind == KEY_NONE ? header->hashed != 0
        : is_imported_kind && !counting
            ? header->hashed == 0 || header->hashed > (HASHED_NATIVE | HASHED_PARQUET)
            : header->hashed != HASHED_NATIVE)
        return "The hashing does not suit the key kind.";
    if (header->fpp == 0 ? header->capacity != 0
                         : !(header->fpp >= MIN_FPP && header->fpp <= MAX_FPP))
        return "The false-positive rate is out of range.";
    if (header->layer_count > MAX_LAYERS || header->list_count > MAX_EXPORT_BYTES)
        return "There are too many layers or hashes.";
    if (header->fpp == 0 && header->layer_count == 0 && header->kind != KEY_NONE)
        return "A filter without a shape has a key kind.";
    if (header->list_count > 0 && (header->kind == KEY_NONE || header->fpp == 0 || counting))
        return "This sort of filter cannot have a list of hashes.";
    if (header->fpp != 0 && header->capacity == 0 && (header->layer_count > 0 || counting))
        return "The capacity is missing.";
    if (counting && header->layer_count != (header->fpp != 0))
        return "A counting filter must have one layer.";
    return NULL;
}

static const char *check_layer_header(const LayerHeader *head, const Filter *filter)
{
    if (head->bits == 0 || head->hashes == 0 || head->hashes > MAX_HASHES ||
        (head->layout == LAYOUT_SPLIT_BLOCK
             ? head->hashes != BLOCK_WORDS || head->bits % BLOCK_BITS != 0
             : head->layout != LAYOUT_CLASSIC))
        return "A layer's layout, bits or hashes are invalid.";
    if (layer_is_fixed(head) ? filter->counting : head->limit > head->bits || filter->fpp == 0)
        return "A layer's limit is invalid.";
    return NULL;
}

static const char *check_layer_words(const Layer *layer, const Filter *filter)
{
    uint64 used = (uint64)layer->head.bits * (filter->counting ? 4 : 1);
    LayerHeader actual = filter->counting ? (LayerHeader){0} : layer_measure(layer, layer);

    if (used % 64 != 0 && layer->words[used / 64] >> (used % 64) != 0)
        return "A layer has bits set beyond its end.";
    if (actual.set != layer->head.set || actual.weight != layer->head.weight)
        return "A layer's bits do not match its header.";
    if (filter->kind == KEY_NONE)
        for (Size i = 0; i < (used + 63) / 64; i++)
            if (layer->words[i] != 0)
                return "A filter without a key kind has bits set.";
    return NULL;
}

static const char *check_value(const char *value, Size length, bool counting)
{
    const FilterHeader *header = (const FilterHeader *)value;
    const char *problem;
    Filter view;

    if (VARHDRSZ + length < sizeof(FilterHeader))
        return "The header is cut short.";
    if ((problem = check_header(header, counting)) != NULL)
        return problem;
    if (VARHDRSZ + length < format_layer_offset(header->layer_count))
        return "The layers' headers are cut short.";
    make_view(&view, header, NULL);

    Size expected = format_export_size(&view, view.list.count);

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

struct varlena *format_parse(const char *bytes, Size length, bool counting)
{
    const char *type = format_type_name(counting);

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
