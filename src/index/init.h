/* Load-time set-up of the index folder: its settings and hooks. */
#ifndef PGBLOOM_INDEX_INIT_H
#define PGBLOOM_INDEX_INIT_H

extern void index_init(void);

#endif
