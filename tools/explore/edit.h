/* The ways of making a scenario smaller. None knows whether the result still fails. */
#ifndef WEIR_EXPLORE_EDIT_H
#define WEIR_EXPLORE_EDIT_H

#include "scenario/scenario.h"

/* Makes the edit of that number, from 0, and gives false when there are no more. An edit may change
 * nothing, or leave a scenario that does not pass its checks. The bolder edits come first. */
typedef bool weir_edit(struct weir_scenario *scenario, guint number);

/* edit.c: these keep the form in which the scenario was written. */
weir_edit weir_edit_rank_count, weir_edit_blocks, weir_edit_repeats, weir_edit_amounts,
    weir_edit_tags, weir_edit_directives, weir_edit_fault_words, weir_edit_choices;
/* unroll.c: these write out each rank's steps, and so do nothing to a very long scenario. */
weir_edit weir_edit_ranks, weir_edit_steps, weir_edit_one_step;

/* Numbers the stretches of a list: all of it, then its halves, its quarters, and so on down to
 * single items. False when there are no more. */
bool weir_stretch(guint length, guint number, guint *first, guint *count);

#endif
