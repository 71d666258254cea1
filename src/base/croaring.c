#include "base/croaring.h"

#include <croaring_build.h>
#include <dlfcn.h>

CRoaring croaring;

#if CROARING_COMPILED_IN

void croaring_init(void)
{
#define CROARING_BIND(name) croaring.name = name;
    CROARING_FUNCTIONS(CROARING_BIND)
}

#else

/* RTLD_DEEPBIND keeps the library's calls to itself inside it. AddressSanitizer forbids it. */
#ifdef __SANITIZE_ADDRESS__
#define OPEN_FLAGS (RTLD_NOW | RTLD_LOCAL)
#else
#define OPEN_FLAGS (RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND)
#endif

static void *require(void *result)
{
    if (result == NULL)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_FILE),
                errmsg("could not load pgbloom's copy of CRoaring: %s", dlerror()),
                errhint("Install pgbloom_roaring.so in the same folder as pgbloom.so."));
    return result;
}

/* The folder from which the server loaded pgbloom.so. */
static char *own_folder(void)
{
    Dl_info self;

    if (!dladdr(&croaring, &self))
        elog(ERROR, "could not find the path of pgbloom.so");

    char *path = pstrdup(self.dli_fname);

    get_parent_directory(path);
    return path;
}

void croaring_init(void)
{
    void *library = require(dlopen(psprintf("%s/pgbloom_roaring.so", own_folder()), OPEN_FLAGS));

#define CROARING_BIND(name) croaring.name = require(dlsym(library, #name));
    CROARING_FUNCTIONS(CROARING_BIND)
}

#endif
