/* amvalidate: checks that an operator family has what the index will ask of it. */
#include "index/am.h"

#include "access/amvalidate.h"
#include "catalog/pg_amop.h"
#include "catalog/pg_amproc.h"
#include "catalog/pg_opclass.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"
#include "utils/syscache.h"

#include "index/value.h"

/* The sets of strategies that a pair of types may have. */
#define COMPARISONS (((UINT64CONST(1) << INDEX_NOT_EQUAL_STRATEGY) - 1) << 1)
#define ARRAY_TESTS (1 << INDEX_OVERLAP_STRATEGY | 1 << INDEX_CONTAINS_STRATEGY)
#define SET_TESTS (1 << INDEX_MEMBER_STRATEGY)

typedef struct Validation {
    Form_pg_opclass opclass;
    bool valid;
} Validation;

static void report(Validation *validation, const char *problem)
{
    ereport(INFO, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
            errmsg("bitmap operator class \"%s\" is invalid: %s",
                   NameStr(validation->opclass->opcname), problem));
    validation->valid = false;
}

static void check_function(Validation *validation, Form_pg_amproc member)
{
    const char *name = format_procedure(member->amproc);

    if (member->amprocnum != INDEX_COMPARE_PROC)
        report(validation, psprintf("function %s has support number %d", name, member->amprocnum));
    else if (!check_amproc_signature(member->amproc, INT4OID, true, 2, 2, member->amproclefttype,
                                     member->amprocrighttype))
        report(validation, psprintf("function %s has the wrong signature", name));
}

static void check_operator(Validation *validation, Form_pg_amop member)
{
    const char *name = format_operator(member->amopopr);

    if (member->amopstrategy < 1 || member->amopstrategy > INDEX_STRATEGIES)
        report(validation, psprintf("operator %s has strategy %d", name, member->amopstrategy));
    if (member->amoppurpose != AMOP_SEARCH)
        report(validation, psprintf("operator %s is for ORDER BY", name));
    if (!check_amop_signature(member->amopopr, BOOLOID, member->amoplefttype,
                              member->amoprighttype))
        report(validation, psprintf("operator %s has the wrong signature", name));
}

static void require_function(Validation *validation, Oid left, Oid right)
{
    if (!OidIsValid(
            get_opfamily_proc(validation->opclass->opcfamily, left, right, INDEX_COMPARE_PROC)))
        report(validation, psprintf("no function compares %s with %s", format_type_be(left),
                                    format_type_be(right)));
}

static void check_type_pairs(Validation *validation, List *groups)
{
    Oid own_type = validation->opclass->opcintype;
    bool has_own_type = false;
    ListCell *cell;

    foreach (cell, groups) {
        const OpFamilyOpFuncGroup *group = lfirst(cell);

        if (group->operatorset == ARRAY_TESTS && group->lefttype == ANYARRAYOID &&
            group->functionset == 0) {
            has_own_type |= own_type == ANYARRAYOID;
            continue;
        }
        if (group->operatorset == SET_TESTS &&
            (group->lefttype == INT2OID || group->lefttype == INT4OID ||
             group->lefttype == INT8OID))
            continue;
        if (group->operatorset != COMPARISONS)
            report(validation,
                   psprintf("operators are missing for %s and %s", format_type_be(group->lefttype),
                            format_type_be(group->righttype)));
        require_function(validation, group->lefttype, group->righttype);
        /* The elements of an IN list are sorted among themselves. */
        if (group->lefttype != group->righttype)
            require_function(validation, group->righttype, group->righttype);
        else if (group->lefttype == own_type)
            has_own_type = true;
    }
    if (!has_own_type)
        report(validation, psprintf("it has no members for %s", format_type_be(own_type)));
}

bool am_validate(Oid opclass)
{
    HeapTuple tuple = SearchSysCache1(CLAOID, ObjectIdGetDatum(opclass));

    if (!HeapTupleIsValid(tuple))
        elog(ERROR, "cache lookup failed for operator class %u", opclass);

    Validation validation = {.opclass = (Form_pg_opclass)GETSTRUCT(tuple), .valid = true};
    Datum family = ObjectIdGetDatum(validation.opclass->opcfamily);
    CatCList *operators = SearchSysCacheList1(AMOPSTRATEGY, family);
    CatCList *functions = SearchSysCacheList1(AMPROCNUM, family);

    for (int i = 0; i < functions->n_members; i++)
        check_function(&validation, (Form_pg_amproc)GETSTRUCT(&functions->members[i]->tuple));
    for (int i = 0; i < operators->n_members; i++)
        check_operator(&validation, (Form_pg_amop)GETSTRUCT(&operators->members[i]->tuple));
    check_type_pairs(&validation, identify_opfamily_groups(operators, functions));

    ReleaseCatCacheList(functions);
    ReleaseCatCacheList(operators);
    ReleaseSysCache(tuple);
    return validation.valid;
}
