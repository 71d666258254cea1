/* Text and binary I/O, and the portable Roaring formats as bytea. */
#include "bitmap/call.h"

#include "libpq/pqformat.h"

#include "base/input.h"
#include "bitmap/portable.h"
#include "bitmap/text.h"

PGBLOOM_INPUT_FUNCTION(bitmap_in)
{
    PG_RETURN_POINTER(bitmap_parse(PG_GETARG_CSTRING(0)));
}

/* Output reads each value once, so it goes around the cache. */
PGBLOOM_FUNCTION(bitmap_out)
{
    Bitmap set;

    bitmap_open(&set, PG_GETARG_DATUM(0), NULL, 0);

    char *text = bitmap_print(&set);

    bitmap_close(&set);
    PG_RETURN_CSTRING(text);
}

PGBLOOM_FUNCTION(bitmap_recv)
{
    StringInfo message = (StringInfo)PG_GETARG_POINTER(0);
    int length = message->len - message->cursor;

    PG_RETURN_POINTER(portable_import(pq_getmsgbytes(message, length), length, PORTABLE_EITHER));
}

PGBLOOM_FUNCTION(bitmap_send)
{
    BITMAP_ARGUMENT(set, 0);

    PG_RETURN_BYTEA_P(portable_export(&set, PORTABLE_64));
}

static Datum import_argument(FunctionCallInfo fcinfo, PortableFormat format)
{
    bytea *bytes = PG_GETARG_BYTEA_PP(0);

    PG_RETURN_POINTER(portable_import(VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes), format));
}

PGBLOOM_FUNCTION(bitmap_from_bytea)
{
    return import_argument(fcinfo, PORTABLE_EITHER);
}

PGBLOOM_FUNCTION(bitmap_from_roaring32)
{
    return import_argument(fcinfo, PG_GETARG_BOOL(1) ? PORTABLE_32_SIGNED : PORTABLE_32);
}

PGBLOOM_FUNCTION(bitmap_to_roaring32)
{
    BITMAP_ARGUMENT(set, 0);

    PG_RETURN_BYTEA_P(portable_export(&set, PG_GETARG_BOOL(1) ? PORTABLE_32_SIGNED : PORTABLE_32));
}
