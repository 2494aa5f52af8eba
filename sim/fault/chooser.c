/* The seeded chooser. Its generator is SplitMix64, so that a seed means the same on any machine. */
#include "fault/chooser.h"

WEIR_DEFINE_WORDS(weir_choice_words, "choice", WEIR_CHOICES);

static uint64_t draw(struct weir_random_chooser *random)
{
    uint64_t bits = random->state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static uint32_t happens(struct weir_random_chooser *random, double rate)
{
    return (double)(draw(random) >> 11) * 0x1p-53 < rate;
}

static uint32_t choose(struct weir_chooser *chooser, const struct weir_choice *choice)
{
    struct weir_random_chooser *random = (struct weir_random_chooser *)chooser;
    if (choice->kind == WEIR_CHOOSE_FAULT)
        return happens(random, choice->rate);
    if (!happens(random, random->unruly[choice->kind]))
        return 0;
    return (uint32_t)(draw(random) % choice->count);
}

struct weir_chooser *weir_calm_chooser_init(struct weir_random_chooser *random, uint64_t seed)
{
    *random = (struct weir_random_chooser){.chooser = {choose}, .state = seed};
    random->unruly[WEIR_CHOOSE_REPEAT_DELAY] = 1;
    return &random->chooser;
}

struct weir_chooser *weir_random_chooser_init(struct weir_random_chooser *random, uint64_t seed)
{
    static const enum weir_choice_kind delays[] = {WEIR_CHOOSE_TURN_DELAY, WEIR_CHOOSE_WIRE_DELAY,
                                                   WEIR_CHOOSE_COMPLETION_DELAY,
                                                   WEIR_CHOOSE_READY_DELAY};
    static const double moods[] = {0.01, 0.04, 0.15, 0.4};

    weir_calm_chooser_init(random, seed);
    for (size_t kind = 0; kind < WEIR_CHOICE_COUNT; kind++)
        random->unruly[kind] = 1;
    for (size_t i = 0; i < WEIR_LEN(delays); i++)
        random->unruly[delays[i]] = moods[draw(random) % WEIR_LEN(moods)];
    return &random->chooser;
}
