/* A finding: a run that went wrong, made small and saved as a scenario. */
#ifndef WEIR_EXPLORE_FINDING_H
#define WEIR_EXPLORE_FINDING_H

#include "explore/search.h"

struct weir_finding {
    struct weir_sighting sighting;
    struct weir_scenario *scenario; /* Owned, as the path is. */
    char *path;
};

/* Writes NAME.SUFFIX, or the next free name, and gives its path; or NULL. */
char *weir_finding_write(const char *folder, const char *name, const char *suffix, const char *text,
                         struct weir_error *error);
/* Writes the scenario into the folder, which is made if need be, and sets the path. The file is
 * named after the flaw or, with none, after the scenario and the cause. */
enum weir_status weir_finding_save(struct weir_finding *finding, const char *folder,
                                   struct weir_error *error);
void weir_finding_print(const struct weir_finding *finding, FILE *out);
json_object *weir_finding_json(const struct weir_finding *finding);
void weir_finding_clear(struct weir_finding *finding);

/* How many edges and faults were reached, and the names of those that were not. */
void weir_reach_print(const struct weir_reach *reach, FILE *out);
void weir_reach_add_json(const struct weir_reach *reach, json_object *object);

#endif
