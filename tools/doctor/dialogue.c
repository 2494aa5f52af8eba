#include "doctor/dialogue.h"

#include "doctor/prose.h"
#include "transport/endpoint_machine.h"

enum {
    FLOWING = 0,   /* An outbox's first state. */
    REWINDING = 2, /* Its third. */
    RESUMING = 2   /* An inbox's third. */
};

struct entry {
    uint32_t rank;
    int32_t peer;
    struct weir_dialogue dialogue;
};

static guint hash_entry(const void *key)
{
    const struct entry *entry = key;
    return entry->rank * 0x9e3779b1U + (guint)entry->peer;
}

static gboolean same_entry(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return a->rank == b->rank && a->peer == b->peer;
}

GHashTable *weir_dialogues_new(void)
{
    return g_hash_table_new_full(hash_entry, same_entry, g_free, NULL);
}

struct weir_dialogue weir_dialogue_of(GHashTable *dialogues, uint32_t rank, int32_t peer)
{
    const struct entry *entry = g_hash_table_lookup(dialogues, &(struct entry){rank, peer});
    return entry ? entry->dialogue : (struct weir_dialogue){0};
}

static struct weir_dialogue *dialogue_for(GHashTable *dialogues, const struct weir_record *record)
{
    struct entry key = {record->rank, record->peer}, *entry = g_hash_table_lookup(dialogues, &key);
    if (!entry) {
        entry = g_new(struct entry, 1);
        *entry = key;
        g_hash_table_add(dialogues, entry);
    }
    return &entry->dialogue;
}

bool weir_envelope_recorded(struct weir_envelope *envelope, const struct weir_moment *moment)
{
    const struct weir_record *record = &moment->record;
    if (record->wire.type < WEIR_MESSAGE_EAGER || record->wire.status != WEIR_OK ||
        record->extra < WEIR_HEADER_BYTES)
        return false;
    struct weir_incoming message = {.lane = record->wire.lane,
                                    .type = record->wire.type,
                                    .head = moment->extra + WEIR_HEADER_BYTES,
                                    .head_length = record->extra - WEIR_HEADER_BYTES};
    return !weir_envelope_open(envelope, &message);
}

static void note_message(struct weir_dialogue *dialogue, const struct weir_record *record,
                         const struct weir_envelope *envelope)
{
    struct weir_mark mark = weir_mark_of(record);
    enum weir_message type = envelope->type;
    if (record->kind == WEIR_KIND_POST) {
        if (type <= WEIR_MESSAGE_GET) {
            dialogue->numbered = envelope->number + 1;
            dialogue->asked = mark;
        }
        if (type == WEIR_MESSAGE_FRAGMENT && envelope->number == dialogue->puller &&
            envelope->offset + record->wire.length - record->extra == dialogue->pulled)
            dialogue->prompted = (struct weir_mark){0};
        return;
    }
    /* The two lanes' counts can overtake each other. */
    if (!dialogue->heard.seq || (int32_t)(envelope->accepted - dialogue->accepted) > 0)
        dialogue->accepted = envelope->accepted;
    dialogue->heard = mark;
    if (type == WEIR_MESSAGE_REFUSE || type == WEIR_MESSAGE_RESUME)
        dialogue->resumed = type == WEIR_MESSAGE_RESUME ? mark : (struct weir_mark){0};
    if (type == WEIR_MESSAGE_PULL || type == WEIR_MESSAGE_OFFER) {
        dialogue->prompted = mark;
        dialogue->puller = envelope->handle;
        dialogue->pulled = envelope->length;
    }
}

/* A failure starts the counts again, and a rewind takes back what was refused. */
static void note_step(GHashTable *dialogues, const struct weir_record *step)
{
    if (step->state.machine == WEIR_MACHINE_ENDPOINT && step->state.to == WEIR_FAILED) {
        g_hash_table_remove(dialogues, &(struct entry){step->rank, step->peer});
    } else if (step->state.machine == WEIR_MACHINE_OUTBOX && step->state.to == FLOWING) {
        struct weir_dialogue *dialogue = dialogue_for(dialogues, step);
        dialogue->numbered = dialogue->accepted;
    } else if (step->state.machine == WEIR_MACHINE_OUTBOX && step->state.to == REWINDING) {
        /* A flight trace keeps this step when it has lost the RESUME. */
        struct weir_dialogue *dialogue = dialogue_for(dialogues, step);
        dialogue->resumed = dialogue->resumed.seq ? dialogue->resumed : weir_mark_of(step);
    } else if (step->state.machine == WEIR_MACHINE_INBOX) {
        dialogue_for(dialogues, step)->relented =
            step->state.to == RESUMING ? weir_mark_of(step) : (struct weir_mark){0};
    }
}

void weir_dialogues_note(GHashTable *dialogues, const struct weir_moment *moment)
{
    const struct weir_record *record = &moment->record;
    struct weir_envelope envelope;
    if (record->kind == WEIR_KIND_STATE)
        note_step(dialogues, record);
    else if ((record->kind == WEIR_KIND_POST || record->kind == WEIR_KIND_ARRIVE) &&
             weir_envelope_recorded(&envelope, moment))
        note_message(dialogue_for(dialogues, record), record, &envelope);
}
