/* Clearing away scratch folders. */
#ifndef WEIR_CONSOLE_TREE_H
#define WEIR_CONSOLE_TREE_H

/* Removes what it can. It follows no link, and stays on one file system. */
void weir_tree_remove(const char *path);

#endif
