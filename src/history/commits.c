#include "history/commits.h"

typedef struct {
    int64_t id;
    Commit commit;
} StoredCommit;

static void append(CommitOrder *order, const StoredCommit *stored) {
    g_hash_table_insert(order->indices, GSIZE_TO_POINTER(stored->id),
                        GUINT_TO_POINTER(order->list->len));
    g_array_append_val(order->list, stored->commit);
}

// `stored` has the commits of no depth by date, then the others by depth. Dates merge the two runs.
static CommitOrder *merge_by_date(const StoredCommit *stored, size_t count) {
    CommitOrder *order = g_new(CommitOrder, 1);
    *order = (CommitOrder){g_array_new(false, false, sizeof(Commit)), g_hash_table_new(NULL, NULL)};
    size_t shallow_count = 0;
    while (shallow_count < count && stored[shallow_count].commit.depth <= 0) shallow_count++;
    for (size_t shallow = 0, deep = shallow_count; shallow < shallow_count || deep < count;) {
        bool takes_deep =
            shallow == shallow_count ||
            (deep < count && stored[deep].commit.date_s <= stored[shallow].commit.date_s);
        append(order, &stored[takes_deep ? deep++ : shallow++]);
    }
    return order;
}

CommitOrder *commit_order_load(History *history, GError **error) {
    sqlite3_stmt *row = history_statement(
        history, "SELECT id, hash, subject, date, depth FROM commits ORDER BY depth, date, id",
        error);
    if (!row) return NULL;
    g_autoptr(GArray) stored = g_array_new(false, false, sizeof(StoredCommit));
    int status;
    while ((status = sqlite3_step(row)) == SQLITE_ROW) {
        StoredCommit each = {
            .id = sqlite3_column_int64(row, 0),
            .commit.hash = history_column_text(history, row, 1),
            .commit.subject = history_column_text(history, row, 2),
            .commit.date_s = sqlite3_column_int64(row, 3),
            .commit.depth = sqlite3_column_int64(row, 4),
        };
        g_array_append_val(stored, each);
    }
    if (status == SQLITE_DONE) return merge_by_date((StoredCommit *)stored->data, stored->len);
    history_fail(history, "read", error);
    return NULL;
}

void commit_order_free(CommitOrder *order) {
    g_array_unref(order->list);
    g_hash_table_unref(order->indices);
    g_free(order);
}

uint32_t commit_order_index(const CommitOrder *order, int64_t id) {
    void *index;
    return g_hash_table_lookup_extended(order->indices, GSIZE_TO_POINTER(id), NULL, &index)
               ? GPOINTER_TO_UINT(index)
               : COMMIT_NOT_LISTED;
}
