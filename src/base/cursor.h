// Reads little-endian fields that need not be aligned. Reading past the end gives zeros and sets
// `overran`, so that a parser checks once, when it is done.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const uint8_t *at, *end;
    bool overran;
} ByteCursor;

static inline ByteCursor cursor_over(const uint8_t *bytes, size_t size_bytes) {
    return (ByteCursor){bytes, bytes + size_bytes, false};
}

static inline size_t cursor_left(const ByteCursor *cursor) {
    return (size_t)(cursor->end - cursor->at);
}

// Gives up on the rest, as a read past the end does.
static inline void cursor_overrun(ByteCursor *cursor) {
    *cursor = (ByteCursor){cursor->end, cursor->end, true};
}

// Moves past `count` items, and returns where they start; or NULL if that many are not there.
static inline const uint8_t *cursor_take(ByteCursor *cursor, uint64_t count, size_t item_bytes) {
    uint64_t size;
    if (__builtin_mul_overflow(count, item_bytes, &size) || size > cursor_left(cursor)) {
        cursor_overrun(cursor);
        return NULL;
    }
    cursor->at += size;
    return cursor->at - size;
}

// The next bytes as a cursor of their own, which is empty if they are not there.
static inline ByteCursor cursor_part(ByteCursor *cursor, uint64_t count, size_t item_bytes) {
    const uint8_t *start = cursor_take(cursor, count, item_bytes);
    return (ByteCursor){start ? start : cursor->at, cursor->at, !start};
}

static inline uint64_t cursor_number(ByteCursor *cursor, size_t size_bytes) {
    uint64_t value = 0;
    const uint8_t *bytes = cursor_take(cursor, 1, size_bytes);
    if (bytes) memcpy(&value, bytes, size_bytes);
    return value;
}

static inline uint64_t cursor_u64(ByteCursor *cursor) {
    return cursor_number(cursor, 8);
}

static inline uint32_t cursor_u32(ByteCursor *cursor) {
    return (uint32_t)cursor_number(cursor, 4);
}

static inline uint16_t cursor_u16(ByteCursor *cursor) {
    return (uint16_t)cursor_number(cursor, 2);
}

static inline uint8_t cursor_u8(ByteCursor *cursor) {
    return (uint8_t)cursor_number(cursor, 1);
}

// An unsigned LEB128 number: seven bits to a byte, lowest first, while the top bit is set.
static inline uint64_t cursor_varint(ByteCursor *cursor) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80)) return value;
    }
    cursor_overrun(cursor);
    return 0;
}

// What is left of `whole` after this many items.
static inline ByteCursor cursor_after(ByteCursor whole, uint64_t count, size_t item_bytes) {
    cursor_take(&whole, count, item_bytes);
    return whole;
}

// A cursor with nothing to read.
static inline ByteCursor cursor_empty(void) {
    return cursor_over((const uint8_t *)"", 0);
}

// The text up to the next zero byte. If there is none, the cursor overruns and the text is "".
static inline const char *cursor_text(ByteCursor *cursor) {
    const uint8_t *zero = cursor->at ? memchr(cursor->at, 0, cursor_left(cursor)) : NULL;
    const uint8_t *text = cursor_take(cursor, zero ? (size_t)(zero - cursor->at) + 1 : SIZE_MAX, 1);
    return text ? (const char *)text : "";
}
