/* Waiting without burning the processor that the peer needs.
 *
 * A waiter first spins, since an answer usually comes sooner than a sleep could end. Then it sleeps
 * on the seams' descriptors. If work can come without a descriptor saying so, it naps instead, for
 * a quarter of the time that it has been idle: a wait is then at most a quarter longer than it had
 * to be, and a long one costs a wake-up each millisecond. */
#include "backends/clock.h"

#include <poll.h>

#include "base/macros.h"
#include "base/posix.h"

#define SHORTEST_NAP_NS (10 * WEIR_US)
#define LONGEST_NAP_NS WEIR_MS
/* An empty poll now and then is how the doctor tells a rank that sleeps from one that has frozen.
 */
#define LONGEST_SLEEP_NS (200 * WEIR_MS)
/* Longer than a peer takes to wake from its first naps (the kernel adds 50 us of slack to each), or
 * two ranks that had both dozed off would never get back to spinning. */
#define SPIN_NS (200 * WEIR_US)
/* On a crowded host the peer is probably waiting for this very processor. */
#define CROWDED_SPIN_NS (2 * WEIR_US)

static uint64_t now_ns(WEIR_UNUSED struct weir_clock *clock)
{
    return weir_clock_read_ns(CLOCK_MONOTONIC);
}

uint64_t weir_sleep_length_ns(const struct weir_sleep *sleep, uint64_t now)
{
    uint64_t length = sleep->until == WEIR_NEVER ? WEIR_NEVER : WEIR_MAX(sleep->until, now) - now;
    if (!sleep->unannounced && sleep->nic_fd >= 0 && sleep->oob_fd >= 0)
        return length;
    uint64_t idle = now - WEIR_MIN(sleep->idle_since, now);
    uint64_t nap = WEIR_MIN(WEIR_MAX(idle / 4, SHORTEST_NAP_NS), LONGEST_NAP_NS);
    return WEIR_MIN(length, nap);
}

static void sleep_on(struct weir_clock *clock, const struct weir_sleep *sleep)
{
    uint64_t length = weir_sleep_length_ns(sleep, now_ns(clock));
    struct timespec limit = weir_timespec_of(WEIR_MIN(length, LONGEST_SLEEP_NS));
    struct pollfd watched[] = {{sleep->nic_fd, POLLIN}, {sleep->oob_fd, POLLIN}};
    ppoll(watched, WEIR_LEN(watched), &limit, NULL);
}

struct weir_clock weir_real_clock(bool crowded)
{
    return (struct weir_clock){now_ns, sleep_on, crowded ? CROWDED_SPIN_NS : SPIN_NS};
}
