/* An array that grows to fit its indices. */
#ifndef WEIR_BASE_ARRAY_H
#define WEIR_BASE_ARRAY_H

#include <stddef.h>

/* Gives the array, perhaps moved, with room for item `index`; new items are zero. NULL if out of
 * memory, and then nothing has changed. */
void *weir_array_grow(void *array, size_t *capacity, size_t index, size_t item_bytes);

#endif
