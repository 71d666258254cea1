/* The \x hex text of a value's bytes. Results are palloc'd; both directions can be cancelled. */
#ifndef PGBLOOM_HEX_H
#define PGBLOOM_HEX_H

#include "base/base.h"

extern char *hex_text_from_bytes(const char *bytes, Size length);

/* Whether text starts with \x, after any byte-order mark and white space. */
extern bool hex_text_has_prefix(const char *text);

/*
 * Decodes \x and pairs of digits, with white space allowed between pairs. Anything else is an
 * invalid_text_representation error that names the type.
 */
extern char *hex_text_to_bytes(const char *text, const char *type_name, Size *length);

#endif
