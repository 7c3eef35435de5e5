// The costs of one process that are not yet handed over. For one caller at a time.
//
// Zeros and dumps are both cuts, which the recorder numbers from 1. A thread files its costs under
// the cut that ends them, and what no cut ends belongs to the last parts.
#pragma once

#include "collect/attribution/thread_counter.h"
#include "collect/valgrind/ledger.h"

#define CUT_NEVER UINT32_MAX

typedef struct {
    LedgerProcess process;
    const LedgerOptions *options;
    CodeMap *code;
    GTree *cuts;   // by number
    GTree *sheets; // ThreadStore, by cut and thread
    uint32_t cuts_done;
    unsigned dump_count;
} Account;

// `cuts_done` are those of its parent.
void account_init(Account *account, const LedgerOptions *options, CodeMap *code,
                  uint32_t cuts_done);
void account_clear(Account *account);

// Frees the counter.
void account_file(Account *account, uint32_t cut, uint32_t thread, ThreadCounter *counter);

// `label` is copied, and may be NULL.
void account_add_cut(Account *account, const ValgrindNews *news, const char *label);

// Hands over the dumps up to this cut, for which nothing more will be filed.
void account_settle(Account *account, uint32_t last_cut);

// Hands over all the rest.
void account_close(Account *account, bool in_exec);
