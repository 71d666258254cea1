/* The forms in which a bsi enters and leaves the database. Results are palloc'd. */
#ifndef PGBLOOM_BSI_IO_H
#define PGBLOOM_BSI_IO_H

#include "bsi/bsi.h"

/* Checks every byte. Anything amiss is an invalid_binary_representation error. */
extern FlatBsi *bsi_import(const char *bytes, Size length);
extern bytea *bsi_export(Bsi *map);

/* {id:value,...}, or \x and the hex of the exported form. */
extern const FlatBsi *bsi_parse(const char *text);
extern char *bsi_print(Bsi *map);

#endif
