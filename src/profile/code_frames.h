// Stores a profile's machine code. A function is too short to compress well alone, so the code of
// many is joined into frames of zstd, and each row of `code` tells where in a frame its bytes are.
#pragma once

#include "profile/database_writer.h"

void code_frames_write(DatabaseWriter *writer);

// The frame that was read last, decompressed. It starts as zeros, and its owner frees `bytes`.
typedef struct {
    int64_t id;
    uint8_t *bytes;
    size_t size_bytes; // 0 if it holds none
} CodeFrame;

// Adds the function's code to the profile. On failure, `problem` says what was found, or is left
// alone if SQLite has the error.
bool code_frames_read(sqlite3 *database, CodeFrame *last, Profile *profile, uint32_t function,
                      const char **problem);
