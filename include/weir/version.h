/* Which Weir this is. A program built against one release works with every later one. */
#ifndef WEIR_VERSION_H
#define WEIR_VERSION_H

#include <weir/status.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WEIR_VERSION_MAJOR 1
#define WEIR_VERSION_MINOR 0
#define WEIR_VERSION_PATCH 0
#define WEIR_VERSION "1.0.0"

/* The version of the library that is running, which may be later than the headers'. */
WEIR_API const char *weir_version(void);

#ifdef __cplusplus
}
#endif
#endif
