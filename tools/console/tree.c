#include "console/tree.h"

#include <ftw.h>
#include <stdio.h>

#include "base/macros.h"

static int remove_one(const char *path, WEIR_UNUSED const struct stat *about, WEIR_UNUSED int type,
                      WEIR_UNUSED struct FTW *place)
{
    remove(path);
    return 0;
}

void weir_tree_remove(const char *path)
{
    nftw(path, remove_one, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
