/* A story is what the ranks of a scripted world recorded, put into short lines that a test can
 * quote:
 *
 *     0 greets 1: request
 *     0 endpoint 1: waiting-ack -> connected on ack
 *     0 posts to 1: active by send on high, returning 0/0/0, signalled
 *     0 parks for 1: peer-credits
 *
 * Returns are credits/ring slots/allowances. In a quotation, `*` stands for anything. The whole
 * story is printed when a quotation is not found. */
#ifndef WEIR_TESTS_STORY_H
#define WEIR_TESTS_STORY_H

#include <glib.h>

#include "record/recorder.h"

void story_begin(void);
void story_end(void);
weir_tap story_hear;

/* Reads on to the next such line. */
#define EXPECT(...) story_expect(G_STRLOC, __VA_ARGS__)
G_GNUC_PRINTF(2, 3) void story_expect(const char *where, const char *format, ...);
/* How many such lines have not been read yet. */
unsigned story_count(const char *quotation);
#define EXPECT_COUNT(count, quotation) g_assert_cmpuint(story_count(quotation), ==, count)
#define EXPECT_NO(quotation) EXPECT_COUNT(0, quotation)
void story_skip(void);

/* The latest that the records say. */
int64_t story_balance(int rank, int peer, unsigned lane, enum weir_ledger ledger);
const char *story_state(int rank, int peer);
#define EXPECT_BALANCE(rank, peer, ledger, value) \
    g_assert_cmpint(story_balance(rank, peer, WEIR_LANE_HIGH, WEIR_LEDGER_##ledger), ==, value)
#define EXPECT_STATE(rank, peer, state) g_assert_cmpstr(story_state(rank, peer), ==, state)
#define EXPECT_EQUAL(actual, expected) g_assert_cmpint(actual, ==, expected)

#endif
