#include "collect/patterns/excerpts.h"

enum {
    MAX_EXCERPTS = 16,
    // A longer string would take much time to simulate again, and no change applies to it.
    LONGEST_STRING_BYTES = 1 << 16,
};

Excerpt *excerpt_new(void) {
    Excerpt *excerpt = g_new0(Excerpt, 1);
    excerpt->blocks = g_ptr_array_new();
    excerpt->records = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    return excerpt;
}

void excerpt_free(Excerpt *excerpt) {
    g_ptr_array_unref(excerpt->blocks);
    g_array_unref(excerpt->records);
    g_free(excerpt);
}

static bool is_long_string(const BlockDetail *detail, const uint64_t *record) {
    if (detail->is_regular || detail->accesses->form != FORM_STRING) return false;
    const uint64_t from = access_base(detail->accesses, record),
                   to = record[detail->accesses->second_word];
    return MAX(from, to) - MIN(from, to) > LONGEST_STRING_BYTES;
}

void excerpt_add_batch(Excerpt *excerpt, const Block *const *table, const Batch *batch,
                       const uint64_t *records) {
    excerpt->batch_count++;
    const uint64_t *uncopied = records;
    for (uint32_t position = 0; position < batch->block_count; position++) {
        const Block *block = table[batch->blocks[position]];
        if (block->unfinished) continue;
        const BlockDetail *detail = block_detail(block);
        if (is_long_string(detail, records)) {
            g_array_append_vals(excerpt->records, uncopied, (guint)(records - uncopied));
            uncopied = records + detail->record_words;
        } else {
            g_ptr_array_add(excerpt->blocks, (void *)block);
        }
        records += detail->record_words;
    }
    g_array_append_vals(excerpt->records, uncopied, (guint)(records - uncopied));
}

void excerpts_offer(GPtrArray *kept, Excerpt *excerpt) {
    g_ptr_array_add(kept, excerpt);
    guint lightest = 0;
    for (guint i = 0; i < kept->len; i++) {
        const Excerpt *other = kept->pdata[i];
        if (other != excerpt && other->lead_address == excerpt->lead_address) {
            // The last sample of a loop may be cut short by the loop's end.
            const bool is_short = 4 * excerpt->blocks->len < 3 * other->blocks->len;
            g_ptr_array_remove_index(kept, is_short ? kept->len - 1 : i);
            return;
        }
        if (other->lead_misses < ((Excerpt *)kept->pdata[lightest])->lead_misses) lightest = i;
    }
    if (kept->len > MAX_EXCERPTS) g_ptr_array_remove_index(kept, lightest);
}

GArray *excerpt_accesses(const Excerpt *excerpt, Sites *sites) {
    guint count = 0;
    for (guint i = 0; i < excerpt->blocks->len; i++)
        count += block_detail(excerpt->blocks->pdata[i])->access_count;
    GArray *accesses = g_array_set_size(g_array_new(FALSE, FALSE, sizeof(ExcerptAccess)), count);
    ExcerptAccess *next = (ExcerptAccess *)(void *)accesses->data;
    const uint64_t *record = (const uint64_t *)(const void *)excerpt->records->data;
    for (guint i = 0; i < excerpt->blocks->len; i++) {
        const BlockDetail *detail = block_detail(excerpt->blocks->pdata[i]);
        for (const AccessDefinition *access = detail->accesses;
             access < detail->accesses + detail->access_count; access++)
            *next++ = (ExcerptAccess){access_base(access, record) & ACCESS_ADDRESS_MASK,
                                      sites_find(sites, &detail->block, access->instruction),
                                      access->size_bytes,
                                      detail->is_regular && !access_is_prefetch(access)};
        record += detail->record_words;
    }
    return accesses;
}
