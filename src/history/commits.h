// The history's commits in the order in which trends show them, oldest first.
//
// Commits that git has described are ordered by their depth, which is right whatever their dates
// say. The others, which came from files or a shallow clone, are fitted in by date.
#pragma once

#include "history/database.h"

typedef struct {
    GArray *list;        // Commit, whose text the History owns
    GHashTable *indices; // see commit_order_index()
} CommitOrder;

CommitOrder *commit_order_load(History *history, GError **error);
void commit_order_free(CommitOrder *order);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CommitOrder, commit_order_free)

// For a commit that another process has stored since the order was loaded.
#define COMMIT_NOT_LISTED UINT32_MAX

// Where the list has the commit with this id in the table `commits`.
uint32_t commit_order_index(const CommitOrder *order, int64_t id);
