/* The conductor decides only when every process is at rest: waiting for its turn, asleep in the
 * kernel, or gone. A process that is merely slow is waited for, so load cannot change the order.
 * One that writes to a pipe or a loopback socket has woken the reader by the time its write
 * returns, so those need no knowledge of their own.
 *
 * A process that spins on memory never rests. It counts as resting once it has used an allowance of
 * processor time, and gets a new one when a peer writes to its memory. If it comes back without
 * such a write it was only computing, and the moment of its return is chance. It is then overdue,
 * and is kept waiting until the others have nothing to do. */
#include "exec/hush.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/units.h"
#include "exec/family.h"

/* For one that has no seat yet, one that has, and one that is known to wait for writes. */
#define STRANGER_ALLOWANCE_NS (2 * WEIR_SECOND)
#define ALLOWANCE_NS (500 * WEIR_MS)
#define SPINNER_ALLOWANCE_NS (3 * WEIR_MS)

struct member {
    bool active; /* Neither waiting for a turn nor excused, in this look. */
    bool busy;   /* It has been working since `rested_cpu_ns`. */
    bool excused, spinner, overdue;
    bool hasty; /* It was excused on a spinner's allowance. */
    uint64_t turns;
    uint64_t rested_cpu_ns, cpu_ns;
};

void weir_hush_open(struct weir_hush *hush, struct weir_hall *hall, pid_t janitor)
{
    *hush = (struct weir_hush){hall, janitor};
    hush->members = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    hush->last_pid_fd = open("/proc/sys/kernel/ns_last_pid", O_RDONLY | O_CLOEXEC);
}

void weir_hush_close(struct weir_hush *hush)
{
    g_clear_pointer(&hush->family, g_array_unref);
    g_hash_table_unref(hush->members);
    if (hush->last_pid_fd >= 0)
        close(hush->last_pid_fd);
}

uint32_t weir_seats_in_use(const struct weir_hall *hall)
{
    uint32_t tenants = hall->tenants;
    return MIN(tenants + 1, WEIR_SEATS);
}

static struct weir_stance *stance_of(const struct weir_hush *hush, pid_t pid)
{
    for (uint32_t i = 1; i < weir_seats_in_use(hush->hall); i++)
        if (hush->hall->seats[i].pid == pid && weir_seat_tenant(&hush->hall->seats[i]))
            return &hush->hall->seats[i].stance;
    return NULL;
}

static struct member *member_of(const struct weir_hush *hush, pid_t pid)
{
    struct member *member = g_hash_table_lookup(hush->members, GINT_TO_POINTER(pid));
    if (!member)
        g_hash_table_insert(hush->members, GINT_TO_POINTER(pid), member = g_new0(struct member, 1));
    return member;
}

static void stop_being_busy(struct member *member)
{
    member->overdue |= member->excused;
    member->spinner &= !member->excused;
    member->busy = member->excused = false;
}

static void review_allowance(struct member *member, struct weir_stance *stance)
{
    if (stance->written_to)
        member->busy = member->excused = false;
    if (stance->turns != member->turns)
        stop_being_busy(member);
    member->turns = stance->turns;
    stance->written_to = false;
}

static bool rests(struct member *member, pid_t pid, bool seated)
{
    enum weir_doing doing = weir_process_doing(pid);
    if (doing < WEIR_DOING_WORK) {
        stop_being_busy(member);
        member->overdue &= seated;
    }
    if (doing != WEIR_DOING_WORK || member->excused)
        return doing != WEIR_DOING_STOP;
    if (!member->busy)
        member->rested_cpu_ns = member->cpu_ns;
    member->busy = true;
    uint64_t allowance = member->spinner ? SPINNER_ALLOWANCE_NS
                         : seated        ? ALLOWANCE_NS
                                         : STRANGER_ALLOWANCE_NS;
    member->excused = member->cpu_ns - member->rested_cpu_ns > allowance;
    member->hasty = member->spinner;
    member->spinner |= member->excused && seated;
    return false;
}

/* The states are read one by one, and a process may wake one that was read before it. So the look
 * counts only if none of them has run meanwhile. */
static bool all_rest(struct weir_hush *hush)
{
    const pid_t *pids = (pid_t *)hush->family->data;
    for (guint i = 0; i < hush->family->len; i++) {
        struct member *member = member_of(hush, pids[i]);
        struct weir_stance *stance = stance_of(hush, pids[i]);
        if (stance && stance->ordered)
            return false;
        member->active = !stance || !stance->parked;
        if (stance)
            review_allowance(member, stance);
        member->cpu_ns = member->active ? weir_process_cpu_ns(pids[i]) : 0;
    }
    for (guint i = 0; i < hush->family->len; i++) {
        struct member *member = member_of(hush, pids[i]);
        if (member->active && !rests(member, pids[i], stance_of(hush, pids[i])))
            return false;
    }
    for (guint i = 0; i < hush->family->len; i++) {
        const struct member *member = member_of(hush, pids[i]);
        if (member->active && !member->excused && member->cpu_ns != weir_process_cpu_ns(pids[i]))
            return false;
    }
    return true;
}

static bool same_family(const GArray *a, const GArray *b)
{
    return a->len == b->len && (!a->len || memcmp(a->data, b->data, a->len * sizeof(pid_t)) == 0);
}

/* Listing the family is most of the cost, and is spared while the machine starts no process. */
bool weir_hush_has_fallen(struct weir_hush *hush)
{
    if (!hush->family)
        hush->family = weir_family_list(hush->janitor);
    if (!all_rest(hush))
        return false;
    char last_pid[sizeof hush->last_pid] = "";
    if (pread(hush->last_pid_fd, last_pid, sizeof last_pid - 1, 0) > 0 &&
        g_str_equal(last_pid, hush->last_pid))
        return true;
    g_autoptr(GArray) before = hush->family;
    hush->family = weir_family_list(hush->janitor);
    /* A newcomer may have been born, woken somebody and died, all since the look began. */
    if (!same_family(before, hush->family) || !all_rest(hush))
        return false;
    memcpy(hush->last_pid, last_pid, sizeof last_pid);
    return true;
}

bool weir_hush_is_overdue(const struct weir_hush *hush, pid_t pid)
{
    return member_of(hush, pid)->overdue;
}

bool weir_hush_readmit(struct weir_hush *hush)
{
    const pid_t *pids = (pid_t *)hush->family->data;
    bool waiting = false, doubtful = false;
    for (guint i = 0; i < hush->family->len; i++)
        waiting |= member_of(hush, pids[i])->overdue && !member_of(hush, pids[i])->active;
    for (guint i = 0; waiting && i < hush->family->len; i++) {
        struct member *member = member_of(hush, pids[i]);
        if (member->excused && member->hasty) {
            member->excused = member->spinner = false;
            doubtful = member->overdue = true;
        }
    }
    for (guint i = 0; waiting && !doubtful && i < hush->family->len; i++)
        member_of(hush, pids[i])->overdue = false;
    return waiting;
}

bool weir_hush_is_timed(const struct weir_hush *hush)
{
    for (guint i = 0; i < hush->family->len; i++) {
        pid_t pid = g_array_index(hush->family, pid_t, i);
        const struct weir_stance *stance = stance_of(hush, pid);
        if (stance ? !stance->parked && !stance->awaiting : weir_process_naps(pid))
            return true;
    }
    return false;
}
