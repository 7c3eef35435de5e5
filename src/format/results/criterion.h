// The results of Rust's criterion, in each form that it has.
#pragma once

#include "format/results/reading.h"

// What `cargo bench` prints, also with --output-format bencher, which is libtest's format.
bool criterion_text_matches(const ResultReading *reading);
bool criterion_text_read(ResultReading *reading, GError **error);

// The lines of `cargo criterion --message-format=json`.
bool criterion_messages_match(const ResultReading *reading);
bool criterion_messages_read(ResultReading *reading, GError **error);

// One benchmark's estimates.json. Its name is in the benchmark.json beside it.
bool criterion_estimates_match(const ResultReading *reading);
bool criterion_estimates_read(ResultReading *reading, GError **error);

// Appends the paths of the newest estimates under a folder such as target/criterion, in order.
void criterion_list_estimates(const char *folder, GPtrArray *paths);
