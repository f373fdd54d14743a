/* uthash, told not to exit when memory is short: an item that was not added is left unlinked. */
#ifndef PF_BASE_HASH_H
#define PF_BASE_HASH_H

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#define PF_HASH_ADDED(item) ((item)->hh.tbl != NULL)

/* Empties a table, passing each item to `release`. */
#define PF_HASH_DESTROY(head, release)                                                             \
	do {                                                                                       \
		__typeof__(head) doomed = (head);                                                  \
		HASH_CLEAR(hh, head);                                                              \
		while (doomed) {                                                                   \
			__typeof__(head) following = doomed->hh.next;                              \
			release(doomed);                                                           \
			doomed = following;                                                        \
		}                                                                                  \
	} while (0)

#endif
