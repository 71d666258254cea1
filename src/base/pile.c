#include "base/pile.h"

void *pile_take(List **pile)
{
    void *last = llast(*pile);

    *pile = list_delete_last(*pile);
    return last;
}

static void push(List **pile, const PileMethods *methods, void *owner, void *value, bool merge_all)
{
    while (*pile != NIL &&
           (merge_all || methods->weigh(llast(*pile)) <= 2 * methods->weigh(value))) {
        void *earlier = pile_take(pile);
        void *merged = methods->merge(owner, earlier, value);

        pfree(earlier);
        pfree(value);
        value = merged;
    }
    *pile = lappend(*pile, value);
}

void pile_add(List **pile, const PileMethods *methods, void *owner, void *value)
{
    push(pile, methods, owner, value, false);
}

void pile_collapse(List **pile, const PileMethods *methods, void *owner)
{
    if (list_length(*pile) > 1)
        push(pile, methods, owner, pile_take(pile), true);
}
