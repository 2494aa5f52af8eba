# Repairs any variant: each edit matches only where its feature is.

# DUPLICATES: a duplicate cost a credit too.
/<= last_whole_record/,/return/ s/post_receive\(buffer\)/release(buffer)/

# NARROW_GRANTS: what did not fit is still owed.
/owed < 3/,/owed = 0/ s/owed = 0/owed -= grant.credits/

# SYNC: the producer waits for a batch that may never fill, so all that is owed must go now.
s/^static int owed;.*/&\nstatic bool urgent;/
s/^    weir_mark_arrive.*/&\n#ifdef SYNC\n    urgent |= fragment->sync;\n#endif/
s/^    if \(owed < WINDOW\)/    urgent \&= owed > 0;\n    if (owed < WINDOW \&\& !urgent)/

# WHOLE_RECORDS, GATHER: what the consumer keeps back must leave enough for the longest record.
s/^#include <weir.*/&\n#if defined WHOLE_RECORDS || defined GATHER\n#undef WINDOW\n#define WINDOW (CREDITS - MOST_FRAGMENTS + 1)\n#endif/

# FEW_SIGNALS: a full queue must hold a signalled send, however long a record is.
s/(bool signalled = fragment.*);/\1 || (posted + 1) % SEND_SLOTS == 0;/

# SLEEP: a completion that came before the arming raises no event.
s/^        sleep_until_event\(\);/        if ((count = ibv_poll_cq(connection->cq, 1, wc)) == 0)\n    &/

# PATIENT_SENDS: a refused post gives its credit back.
/^        if \(post_send\(fragment/,/take_credits/ s/^        take_credits/        weir_mark_refund(shown_credits, 1, ++credits);\n&/

# PATIENT_GRANTS: a refused grant is still owed.
s/^    (post_send\(&grant, sizeof grant, true\));.*/    if (!\1)\n        weir_mark_ungrant(shown_credits, grant.credits, owed += grant.credits);/
