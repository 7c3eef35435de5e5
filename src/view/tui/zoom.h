// The part of a profile that the user has zoomed into: some threads, or one binary's functions.
#pragma once

#include "analysis/rows.h"

typedef struct {
    Selection selection; // it has no events
    char *name;          // "libc.so.6 in thread 7 (a)"; or NULL
} Zoom;

Zoom zoom_copy(const Profile *profile, const Selection *selection, const char *name);
void zoom_clear(Zoom *zoom);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Zoom, zoom_clear)

void zoom_into_binary(Zoom *zoom, const Profile *profile, uint32_t binary);

// Keeps the threads of a row that was made with these keys.
void zoom_into_threads(Zoom *zoom, const Profile *profile, const Row *row, SortKeys keys);

// Keeps only the choice of threads.
void zoom_out_of_functions(Zoom *zoom);
