// Shows a trigger to each prefetcher of prefetchers.h, for NAME.simd.c files.
#pragma once

#include "model/cache/prefetchers.h"
#include "model/vectors/lanes.h"

#include <stdlib.h>

_Static_assert(PREFETCHER_SLOTS <= 64 && PREFETCHER_SLOTS % VECTOR_MAX_LANES == 0,
               "a search reads whole vectors, and gives a word with a bit for each slot");

ALWAYS_INLINE size_t most_recent_slot(const SlotOrder *order) {
    return order->older[ORDER_HEAD];
}

ALWAYS_INLINE size_t least_recent_slot(const SlotOrder *order) {
    return order->newer[ORDER_HEAD];
}

ALWAYS_INLINE void make_most_recent(SlotOrder *order, size_t slot) {
    const uint8_t older = order->older[slot], newer = order->newer[slot];
    order->older[newer] = older;
    order->newer[older] = newer;
    const uint8_t second = order->older[ORDER_HEAD];
    order->older[slot] = second;
    order->newer[slot] = ORDER_HEAD;
    order->older[ORDER_HEAD] = order->newer[second] = (uint8_t)slot;
}

// ---- Streams ----

enum {
    // A trigger continues a stream if it lies at most this far beyond the lines asked for so far.
    STREAM_GAP_LINES = 2,
    STREAM_TRAINED_LENGTH = 3, // it fetches from this trigger on
    STREAM_LINES_PER_TRIGGER = 2,
    // From this trigger on, it also fetches the first few lines of the next page.
    STREAM_RUNNING_LENGTH = 8,
    STREAM_NEXT_PAGE_LINES = 4,
};

// `count` lines, from `line` on. They may lie outside the address space.
typedef struct {
    uint64_t line;
    int32_t direction;
    uint32_t count;
} StreamRequest;

ALWAYS_INLINE bool continues_stream(const Stream *stream, uint64_t line) {
    int64_t step = (int64_t)(line - stream->line);
    int64_t forward = stream->direction ? step * stream->direction : llabs(step);
    return ((uint64_t)forward - 1 < stream->ahead + STREAM_GAP_LINES) & (stream->length != 0);
}

// Returns the most recent of the streams that the line continues, or NULL.
ALWAYS_INLINE Stream *find_stream(Prefetchers *prefetchers, uint64_t line) {
    uint64_t candidates = 0;
    for (unsigned slot = 0; slot < prefetchers->slot_count; slot += LANES) {
        Lanes offsets = (uint32_t)line - lanes_load(prefetchers->window_starts + slot);
        Lanes is_inside = (Lanes)(offsets < lanes_load(prefetchers->window_sizes + slot));
        candidates |= (uint64_t)lanes_with(is_inside, 1U << 31) << slot;
    }
    Stream *found = NULL;
    for (; candidates; candidates &= candidates - 1) {
        Stream *stream = &prefetchers->streams[__builtin_ctzll(candidates)];
        if (continues_stream(stream, line) && (!found || stream->used_at > found->used_at))
            found = stream;
    }
    return found;
}

ALWAYS_INLINE void start_stream(Prefetchers *prefetchers, uint64_t line) {
    size_t slot = least_recent_slot(&prefetchers->stream_order);
    make_most_recent(&prefetchers->stream_order, slot);
    prefetchers->streams[slot] =
        (Stream){.line = line, .used_at = ++prefetchers->trigger_count, .length = 1};
    prefetchers->window_starts[slot] = (uint32_t)line - STREAM_GAP_LINES;
    prefetchers->window_sizes[slot] = 2 * STREAM_GAP_LINES + 1;
}

// The most lines by which the stream may now be ahead.
ALWAYS_INLINE uint32_t stream_reach(const Prefetchers *prefetchers, const Stream *stream) {
    uint64_t lines_to_end = stream->direction > 0 ? ~stream->line : stream->line;
    uint32_t reach = (uint32_t)lines_to_end & (prefetchers->page_lines - 1);
    reach += stream->length >= STREAM_RUNNING_LENGTH ? STREAM_NEXT_PAGE_LINES : 0;
    reach = reach < prefetchers->distance_lines ? reach : prefetchers->distance_lines;
    return stream->length >= STREAM_TRAINED_LENGTH ? reach : 0;
}

ALWAYS_INLINE StreamRequest advance_stream(Prefetchers *prefetchers, Stream *stream,
                                           uint64_t line) {
    const int32_t step = (int32_t)(line - stream->line), direction = step > 0 ? 1 : -1;
    const int32_t left = (int32_t)stream->ahead - abs(step), ahead = left > 0 ? left : 0;
    stream->line = line;
    stream->used_at = ++prefetchers->trigger_count;
    stream->direction = direction;
    stream->length += stream->length < STREAM_RUNNING_LENGTH;
    int32_t count = (int32_t)stream_reach(prefetchers, stream) - ahead;
    count = count > 0 ? count : 0;
    count = count < STREAM_LINES_PER_TRIGGER ? count : STREAM_LINES_PER_TRIGGER;
    stream->ahead = (uint32_t)(ahead + count);

    const size_t slot = (size_t)(stream - prefetchers->streams);
    const uint32_t window_size = stream->ahead + STREAM_GAP_LINES;
    prefetchers->window_starts[slot] = (uint32_t)line + (direction > 0 ? 1 : -window_size);
    prefetchers->window_sizes[slot] = window_size;
    return (StreamRequest){line + (uint64_t)((int64_t)direction * (ahead + 1)), direction,
                           (uint32_t)count};
}

ALWAYS_INLINE StreamRequest train_streams(Prefetchers *prefetchers, uint64_t line) {
    // One scan on its own needs no search.
    Stream *stream = &prefetchers->streams[most_recent_slot(&prefetchers->stream_order)];
    if (!continues_stream(stream, line)) {
        stream = find_stream(prefetchers, line);
        if (!stream) {
            start_stream(prefetchers, line);
            return (StreamRequest){0};
        }
        make_most_recent(&prefetchers->stream_order, (size_t)(stream - prefetchers->streams));
    }
    return advance_stream(prefetchers, stream, line);
}

// ---- Strides ----

// An instruction is known by its block's number and its index there, and not by its address.
// Returns how far from `address` the line to fetch lies, or 0 for none.
ALWAYS_INLINE int64_t train_strides(Prefetchers *prefetchers, uint32_t block_number,
                                    uint8_t instruction, uint64_t address) {
    const uint32_t key = block_number << 8 | (instruction + 1U);
    uint64_t found = 0;
    for (unsigned slot = 0; slot < prefetchers->slot_count; slot += LANES)
        found |=
            (uint64_t)lanes_equal(lanes_load(prefetchers->instruction_keys + slot), lanes_all(key))
            << slot;
    const bool is_known = found;
    const size_t slot = choose(is_known, 1, (uintptr_t)__builtin_ctzll(found | UINT64_C(1) << 63),
                               least_recent_slot(&prefetchers->stride_order));
    make_most_recent(&prefetchers->stride_order, slot);
    prefetchers->instruction_keys[slot] = key;

    Stride *entry = &prefetchers->strides[slot];
    const int64_t stride = (int64_t)(address - entry->address) & -(int64_t)is_known;
    const bool repeats = stride == entry->stride;
    *entry = (Stride){address, stride};
    const bool is_followed = (llabs(stride) >= prefetchers->shortest_stride_bytes) &
                             (llabs(stride) <= prefetchers->longest_stride_bytes);
    return stride & -(int64_t)(repeats & is_followed);
}
