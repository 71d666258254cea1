#include "base/croaring.h"

#include <dlfcn.h>

/* RTLD_DEEPBIND keeps the library's calls to itself inside it. AddressSanitizer forbids it. */
#ifdef __SANITIZE_ADDRESS__
#define OPEN_FLAGS (RTLD_NOW | RTLD_LOCAL)
#else
#define OPEN_FLAGS (RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND)
#endif

CRoaring croaring;

static void *require(void *result)
{
    if (result == NULL)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_FILE),
                errmsg("could not load pgbloom's copy of CRoaring: %s", dlerror()),
                errhint("Install pgbloom again."));
    return result;
}

void croaring_init(void)
{
    void *library = require(dlopen(psprintf("%s/pgbloom_roaring.so", pkglib_path), OPEN_FLAGS));

#define CROARING_LOAD(name) croaring.name = require(dlsym(library, #name));
    CROARING_FUNCTIONS(CROARING_LOAD)
}
