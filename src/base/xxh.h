/* xxHash, compiled in from its header, so that nothing is linked or exported. */
#ifndef PGBLOOM_XXH_H
#define PGBLOOM_XXH_H

#define XXH_INLINE_ALL
#include <xxhash.h>

#if XXH_VERSION_NUMBER < 800
#error "pgbloom needs xxHash 0.8.0 or later, where the output of XXH3 became stable"
#endif

#endif
