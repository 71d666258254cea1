#include "base/toast.h"

#include "access/detoast.h"
#include "access/table.h"
#include "access/tableam.h"

#define BYTES_BETWEEN_CANCEL_CHECKS ((Size)4 * 1024 * 1024)

void toast_read(const varatt_external *pointer, Size offset, Size length, char *out)
{
    Relation table = table_open(pointer->va_toastrelid, AccessShareLock);
    Size done = 0;

    if (offset == 0) {
        SET_VARSIZE(out, pointer->va_rawsize);
        done = VARHDRSZ;
    }
    while (done < length) {
        Size step = Min(length - done, BYTES_BETWEEN_CANCEL_CHECKS);

        CHECK_FOR_INTERRUPTS();
        /* This writes to VARDATA of its last argument, and never to the length before it. */
        table_relation_fetch_toast_slice(table, pointer->va_valueid,
                                         (int32)VARATT_EXTERNAL_GET_EXTSIZE(*pointer),
                                         (int32)(offset + done - VARHDRSZ), (int32)step,
                                         (struct varlena *)(out + done - VARHDRSZ));
        done += step;
    }
    table_close(table, AccessShareLock);
}

char *toast_read_whole(const varatt_external *pointer)
{
    if (VARATT_EXTERNAL_IS_COMPRESSED(*pointer)) {
        uint64 datum[(TOAST_POINTER_SIZE + 7) / 8];

        SET_VARTAG_EXTERNAL(datum, VARTAG_ONDISK);
        memcpy(VARDATA_EXTERNAL(datum), pointer, sizeof(*pointer));
        return (char *)detoast_attr((struct varlena *)datum);
    }

    char *bytes = palloc(pointer->va_rawsize);

    toast_read(pointer, 0, pointer->va_rawsize, bytes);
    return bytes;
}
