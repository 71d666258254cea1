#include "base/merge_stack.h"

void *merge_stack_pop(List **stack)
{
    void *last = llast(*stack);

    *stack = list_delete_last(*stack);
    return last;
}

/* Merges the value with those on top that are at most twice as heavy, or with all, and adds it. */
static void push(List **stack, const MergeStackMethods *methods, void *owner, void *value,
                 bool merge_all)
{
    while (*stack != NIL &&
           (merge_all || methods->weigh(llast(*stack)) <= 2 * methods->weigh(value))) {
        void *earlier = merge_stack_pop(stack);
        void *merged = methods->merge(owner, earlier, value);

        pfree(earlier);
        pfree(value);
        value = merged;
    }
    *stack = lappend(*stack, value);
}

void merge_stack_push(List **stack, const MergeStackMethods *methods, void *owner, void *value)
{
    push(stack, methods, owner, value, false);
}

void merge_stack_collapse(List **stack, const MergeStackMethods *methods, void *owner)
{
    if (list_length(*stack) > 1)
        push(stack, methods, owner, merge_stack_pop(stack), true);
}
