/* docs/profiles.md says what each profile is fitted to, and how closely. */
#include "fabric/profile.h"

#include "base/units.h"

const struct weir_physics weir_profiles[WEIR_PROFILES] = {
    /* ConnectX-6 cards on 200 Gb/s InfiniBand. */
    [WEIR_PROFILE_MODERN] = {.call_ns = 20,
                             .post_ns = 160,
                             .completion_ns = 30,
                             .register_ns = 10 * WEIR_US,
                             .page_ns = 50,
                             .doorbell_ns = 450,
                             .fetch_ns = 470,
                             .wire_ns = 940,
                             .bytes_per_us = 24850,
                             .relay_ps = 175,
                             .oob_ns = 10 * WEIR_US},
    /* InfiniHost cards on 10 Gb/s InfiniBand, held back by their PCI-X bus. */
    [WEIR_PROFILE_2003] = {.call_ns = 100,
                           .post_ns = 600,
                           .completion_ns = 200,
                           .register_ns = 10 * WEIR_US,
                           .page_ns = 50,
                           .doorbell_ns = 2000,
                           .fetch_ns = 1200,
                           .wire_ns = 3300,
                           .bytes_per_us = 893,
                           .relay_ps = 2000,
                           .receive_ns = 2300,
                           .oob_ns = 100 * WEIR_US},
};
