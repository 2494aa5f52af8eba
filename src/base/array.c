#include "base/array.h"

#include <stdlib.h>
#include <string.h>

void *weir_array_grow(void *array, size_t *capacity, size_t index, size_t item_bytes)
{
    if (index < *capacity)
        return array;
    size_t wanted = 2 * index + 16;
    char *grown = reallocarray(array, wanted, item_bytes);
    if (grown) {
        memset(grown + *capacity * item_bytes, 0, (wanted - *capacity) * item_bytes);
        *capacity = wanted;
    }
    return grown;
}
