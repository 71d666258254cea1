#include "index/value.h"

#include "access/genam.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "index/array.h"

/* The built-in support functions that order their arguments as signed integers of these widths. */
static const struct {
    Oid function;
    int left_bits;
    int right_bits;
} integer_functions[] = {
    {F_BTBOOLCMP, 8, 8},    {F_BTINT2CMP, 16, 16},     {F_BTINT24CMP, 16, 32},
    {F_BTINT28CMP, 16, 64}, {F_BTINT42CMP, 32, 16},    {F_BTINT4CMP, 32, 32},
    {F_BTINT48CMP, 32, 64}, {F_BTINT82CMP, 64, 16},    {F_BTINT84CMP, 64, 32},
    {F_BTINT8CMP, 64, 64},  {F_TIMESTAMP_CMP, 64, 64}, {F_TIMESTAMPTZ_CMP, 64, 64},
    {F_DATE_CMP, 32, 32},   {F_TIME_CMP, 64, 64},
};

static void comparer_of_function(ValueComparer *comparer, Oid function, Oid collation)
{
    *comparer = (ValueComparer){.collation = collation};
    fmgr_info(function, &comparer->function);
    for (size_t i = 0; i < lengthof(integer_functions); i++) {
        if (integer_functions[i].function == function) {
            comparer->integers = true;
            comparer->left_shift = 64 - integer_functions[i].left_bits;
            comparer->right_shift = 64 - integer_functions[i].right_bits;
        }
    }
}

void value_comparer_init(ValueComparer *comparer, Relation index, int column, Oid left, Oid right)
{
    Oid own_type = index->rd_opcintype[column];
    Oid function =
        left == own_type && right == own_type
            ? index_getprocid(index, (AttrNumber)(column + 1), INDEX_COMPARE_PROC)
            : get_opfamily_proc(index->rd_opfamily[column], left, right, INDEX_COMPARE_PROC);

    if (!OidIsValid(function))
        ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
                errmsg("column %d of bitmap index \"%s\" has no function to compare %s with %s",
                       column + 1, RelationGetRelationName(index), format_type_be(left),
                       format_type_be(right)));
    comparer_of_function(comparer, function, index->rd_indcollation[column]);
}

/* Whether values that this function finds equal are known to have equal bytes. */
static bool is_equal_image(const ValueComparer *comparer)
{
    Oid function = comparer->function.fn_oid;

    if (function == F_BTTEXTCMP)
        return OidIsValid(comparer->collation) &&
               get_collation_isdeterministic(comparer->collation);
    return comparer->integers || function == F_UUID_CMP || function == F_ENUM_CMP ||
           function == F_BYTEACMP;
}

bool index_column_is_array(Relation index, int column)
{
    return index->rd_opcintype[column] == ANYARRAYOID &&
           !OidIsValid(index_getprocid(index, (AttrNumber)(column + 1), INDEX_COMPARE_PROC));
}

static TypeCacheEntry *element_type(Relation index, int column)
{
    Oid array = TupleDescAttr(RelationGetDescr(index), column)->atttypid;

    return lookup_type_cache(get_base_element_type(array), TYPECACHE_CMP_PROC);
}

/* Elements have the order of their type's default B-tree class, whose equality @> and && use. */
static void describe_elements(IndexColumn *column, Relation index, int number)
{
    const TypeCacheEntry *type = element_type(index, number);

    if (!OidIsValid(type->cmp_proc))
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
                errmsg("bitmap index \"%s\" cannot order array elements of type %s",
                       RelationGetRelationName(index), format_type_be(type->type_id)),
                errhint("The type needs a default B-tree operator class."));
    *column = (IndexColumn){.is_array = true,
                            .alignment = type->typalign,
                            .length = type->typlen,
                            .by_value = type->typbyval};
    comparer_of_function(&column->comparer, type->cmp_proc, index->rd_indcollation[number]);
}

IndexState *index_state_create(Relation index)
{
    int ncolumns = IndexRelationGetNumberOfKeyAttributes(index);
    IndexState *state =
        palloc0(offsetof(IndexState, columns) + (INDEX_PARTS * ncolumns + 1) * sizeof(IndexColumn));

    state->index = index;
    state->ncolumns = ncolumns;
    for (int i = 0; i < ncolumns; i++) {
        IndexColumn *column = &state->columns[i];
        Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(index), i);

        if (index_column_is_array(index, i)) {
            describe_elements(column, index, i);
        } else {
            column->length = attribute->attlen;
            column->by_value = attribute->attbyval;
            value_comparer_init(&column->comparer, index, i, index->rd_opcintype[i],
                                index->rd_opcintype[i]);
        }
        column->equal_image = is_equal_image(&column->comparer);
        state->columns[index_part(state, i, PART_CODEBOOK)] = *column;

        /* A filter's value is the number of its segment. */
        state->columns[index_part(state, i, PART_FILTER)] =
            (IndexColumn){.length = sizeof(int32),
                          .by_value = true,
                          .equal_image = true,
                          .comparer = {.integers = true, .left_shift = 32, .right_shift = 32}};
    }
    return state;
}

static void refuse_size(Relation index, const char *what, Size size, int limit)
{
    ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
            errmsg("%s of %zu bytes exceeds the maximum of %d for bitmap index \"%s\"", what, size,
                   limit, RelationGetRelationName(index)),
            errhint("Index a hash or a prefix of long values, such as md5(value)."));
}

static void check_elements(Relation index, int column, Datum array)
{
    const TypeCacheEntry *element = element_type(index, column);
    IndexColumn type = {
        .alignment = element->typalign, .length = element->typlen, .by_value = element->typbyval};
    ElementReader reader = elements_open(&type, array);
    Datum value;
    bool isnull;

    while (elements_next(&reader, &value, &isnull)) {
        if (!isnull && value_size(&type, value) > INDEX_VALUE_MAX_SIZE)
            refuse_size(index, "array element", value_size(&type, value), INDEX_VALUE_MAX_SIZE);
    }
}

void value_prepare_row(Relation index, ItemPointer tid, const Datum *values, const bool *isnull,
                       Datum *plain)
{
    TupleDesc descriptor = RelationGetDescr(index);
    Size total = 0;

    if (ItemPointerGetOffsetNumber(tid) > MaxHeapTuplesPerPage)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("bitmap index \"%s\" cannot hold a row with offset %u",
                       RelationGetRelationName(index), ItemPointerGetOffsetNumber(tid)));
    for (int i = 0; i < descriptor->natts; i++) {
        Form_pg_attribute attribute = TupleDescAttr(descriptor, i);
        Size size = attribute->attlen;

        plain[i] = values[i];
        if (isnull[i])
            continue;
        if (attribute->attlen < 0) {
            plain[i] = value_detoast(attribute->attlen, values[i]);
            size = datumGetSize(plain[i], false, attribute->attlen);
        }
        if (size > INDEX_VALUE_MAX_SIZE && index_column_is_array(index, i))
            check_elements(index, i, plain[i]);
        else if (size > INDEX_VALUE_MAX_SIZE)
            refuse_size(index, "value", size, INDEX_VALUE_MAX_SIZE);
        total += size;
    }
    if (total > INDEX_ROW_MAX_SIZE)
        refuse_size(index, "index row", total, INDEX_ROW_MAX_SIZE);
}

void value_free_row(Relation index, const Datum *values, const Datum *plain)
{
    for (int i = 0; i < RelationGetDescr(index)->natts; i++) {
        if (plain[i] != values[i])
            pfree(DatumGetPointer(plain[i]));
    }
}

static int compare_bytes(const IndexColumn *column, Datum left, Datum right)
{
    if (column->by_value)
        return memcmp(&left, &right, column->length);

    Size left_size = datumGetSize(left, false, column->length);
    Size right_size = datumGetSize(right, false, column->length);

    if (left_size != right_size)
        return left_size < right_size ? -1 : 1;
    return memcmp(DatumGetPointer(left), DatumGetPointer(right), left_size);
}

int value_compare_stored(IndexColumn *column, Datum left, Datum right)
{
    int order = value_compare(&column->comparer, left, right);

    return order != 0 || column->equal_image ? order : compare_bytes(column, left, right);
}

int piece_compare(IndexState *state, const IndexPiece *piece, BlockNumber block,
                  const TreePosition *position)
{
    if (piece->column != position->column)
        return piece->column - position->column;
    if (position->comparer == NULL)
        return 1;
    if ((piece->value_size == 0) != position->isnull)
        return position->isnull ? -1 : 1;
    if (!position->isnull) {
        const IndexColumn *column = &state->columns[piece->column];
        Datum value = piece_value(state, piece);
        int order = value_compare(position->comparer, value, position->value);

        if (order == 0 && position->side == POSITION_AT_BLOCK && !column->equal_image)
            order = compare_bytes(column, value, position->value);
        if (order != 0)
            return order;
    }
    if (position->side != POSITION_AT_BLOCK)
        return -position->side;
    return (block > position->block) - (block < position->block);
}

void piece_start(const IndexState *state, IndexPiece *piece, int column, Datum value, bool isnull)
{
    const IndexColumn *type = &state->columns[column];
    Size size = isnull ? 0 : datumGetSize(value, type->by_value, type->length);

    *piece = (IndexPiece){.size = sizeof(IndexPiece) + size, .value_size = size, .column = column};
    Assert(size <= INDEX_VALUE_MAX_SIZE);
    if (!isnull)
        memcpy(piece + 1, type->by_value ? (void *)&value : DatumGetPointer(value), size);
}
