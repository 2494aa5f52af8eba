#include "wire/choice.h"

#include <stdlib.h>

#include "base/macros.h"
#include "base/units.h"

int weir_decision_compare(const void *a, const void *b)
{
    const struct weir_decision *x = a, *y = b;
    const uint64_t pairs[][2] = {
        {x->rank, y->rank}, {x->kind, y->kind}, {x->what, y->what}, {x->nth, y->nth}};
    for (size_t i = 0; i < WEIR_LEN(pairs); i++)
        if (pairs[i][0] != pairs[i][1])
            return pairs[i][0] < pairs[i][1] ? -1 : 1;
    return 0;
}

/* MurmurHash3's finaliser, so that a seed means the same on any machine. */
uint64_t weir_mix(uint64_t state, uint64_t word)
{
    uint64_t bits = state * 31 + word + 1;
    bits = (bits ^ bits >> 33) * UINT64_C(0xff51afd7ed558ccd);
    bits = (bits ^ bits >> 33) * UINT64_C(0xc4ceb9fe1a85ec53);
    return bits ^ bits >> 33;
}

static uint64_t hash(uint64_t seed, const struct weir_decision *decision)
{
    uint64_t place =
        (uint64_t)decision->rank << 32 | (uint32_t)decision->kind << 16 | decision->what;
    return weir_mix(weir_mix(weir_mix(0, seed), place), decision->nth);
}

bool weir_decision_happens(uint64_t seed, const struct weir_decision *decision, double rate)
{
    return (double)(hash(seed, decision) >> 11) * 0x1p-53 < rate;
}

/* The seed first picks how unruly each kind is for the whole run, since some bugs need one thing to
 * be late while everything else is on time. */
static uint64_t draw(const struct weir_choices *choices, const struct weir_decision *decision,
                     uint64_t count)
{
    static const double moods[] = {0.002, 0.02, 0.1, 0.3};
    double mood = moods[weir_mix(weir_mix(1, choices->seed), decision->kind) % WEIR_LEN(moods)];
    if (!weir_decision_happens(choices->seed, decision, mood))
        return 0;
    return 1 + weir_mix(hash(choices->seed, decision), 0) % (count - 1);
}

static uint64_t look_up(const struct weir_choices *choices, const struct weir_decision *decision)
{
    const struct weir_decision *found = bsearch(decision, choices->given, choices->given_count,
                                                sizeof *decision, weir_decision_compare);
    return found ? found->answer : 0;
}

static uint64_t take(struct weir_choices *choices, struct weir_decision decision, uint64_t answer)
{
    decision.answer = answer;
    if (answer && choices->taken_count++ < WEIR_MAX_DECISIONS)
        choices->taken[choices->taken_count - 1] = decision;
    return answer;
}

/* A process can lose its processor for milliseconds, but a switch holds nothing for that long. */
uint64_t weir_choices_delay_ns(struct weir_choices *choices, struct weir_decision decision)
{
    static const uint64_t delays[] = {0,       2 * WEIR_US, 10 * WEIR_US, 100 * WEIR_US,
                                      WEIR_MS, 10 * WEIR_MS};
    size_t count = decision.kind == WEIR_DECISION_CALL ? WEIR_LEN(delays) : WEIR_LEN(delays) - 2;
    return take(choices, decision,
                choices->listed ? look_up(choices, &decision)
                                : delays[draw(choices, &decision, count)]);
}

uint32_t weir_choices_among(struct weir_choices *choices, struct weir_decision decision,
                            uint32_t count)
{
    uint64_t answer =
        choices->listed ? look_up(choices, &decision) : draw(choices, &decision, count);
    return (uint32_t)take(choices, decision, answer < count ? answer : 0);
}

bool weir_choices_whether(struct weir_choices *choices, struct weir_decision decision, double rate)
{
    return take(choices, decision,
                choices->listed ? look_up(choices, &decision) != 0
                                : weir_decision_happens(choices->seed, &decision, rate));
}
