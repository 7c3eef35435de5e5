#include "naive.h"

#include <stdlib.h>

typedef struct {
    int64_t last, furthest; // the lines of its last trigger, and the furthest that it has reached
    int direction;
    uint64_t triggers;
} NaiveStream;

typedef struct {
    NaiveInstruction instruction;
    int64_t address, stride;
} NaiveStride;

// Both lists start with the most recent.
struct NaivePrefetchers {
    CpuModel model;
    GArray *streams, *strides;
};

NaivePrefetchers *naive_prefetchers_new(const CpuModel *model) {
    NaivePrefetchers *prefetchers = g_new(NaivePrefetchers, 1);
    *prefetchers = (NaivePrefetchers){*model, g_array_new(FALSE, FALSE, sizeof(NaiveStream)),
                                      g_array_new(FALSE, FALSE, sizeof(NaiveStride))};
    return prefetchers;
}

void naive_prefetchers_free(NaivePrefetchers *prefetchers) {
    g_array_unref(prefetchers->streams);
    g_array_unref(prefetchers->strides);
    g_free(prefetchers);
}

static void add_most_recent(const NaivePrefetchers *prefetchers, GArray *list, const void *entry) {
    g_array_prepend_vals(list, entry, 1);
    g_array_set_size(list, MIN(list->len, prefetchers->model.core.prefetch_streams));
}

static bool continues(const NaiveStream *stream, int64_t line) {
    bool up = stream->last < line && line <= stream->furthest + 2;
    bool down = stream->last > line && line >= stream->furthest - 2;
    return (up && stream->direction >= 0) || (down && stream->direction <= 0);
}

static bool may_fetch(const CpuModel *model, const NaiveStream *stream, int64_t line) {
    const int64_t page_lines = 4096 / model->line_bytes;
    const int64_t page_start = stream->last / page_lines * page_lines;
    const int64_t margin = stream->triggers >= 8 ? 4 : 0;
    return stream->triggers >= 3 && llabs(line - stream->last) <= model->core.prefetch_distance &&
           line >= page_start - margin && line < page_start + page_lines + margin;
}

unsigned naive_streams_train(NaivePrefetchers *prefetchers, int64_t line, int64_t lines[static 2]) {
    NaiveStream stream = {.furthest = line};
    for (guint i = 0; i < prefetchers->streams->len; i++) {
        if (!continues(&g_array_index(prefetchers->streams, NaiveStream, i), line)) continue;
        stream = g_array_index(prefetchers->streams, NaiveStream, i);
        g_array_remove_index(prefetchers->streams, i);
        stream.direction = line > stream.last ? 1 : -1;
        stream.furthest =
            stream.direction > 0 ? MAX(stream.furthest, line) : MIN(stream.furthest, line);
        break;
    }
    stream.last = line;
    stream.triggers++;
    unsigned count = 0;
    while (count < 2 && may_fetch(&prefetchers->model, &stream, stream.furthest + stream.direction))
        lines[count++] = stream.furthest += stream.direction;
    add_most_recent(prefetchers, prefetchers->streams, &stream);
    return count;
}

static bool is_same_instruction(NaiveInstruction a, NaiveInstruction b) {
    return a.block_address == b.block_address && a.block_instructions == b.block_instructions &&
           a.index == b.index;
}

int64_t naive_strides_train(NaivePrefetchers *prefetchers, NaiveInstruction instruction,
                            int64_t address) {
    NaiveStride now = {instruction, address, 0};
    bool repeats = false;
    for (guint i = 0; i < prefetchers->strides->len; i++) {
        const NaiveStride *before = &g_array_index(prefetchers->strides, NaiveStride, i);
        if (!is_same_instruction(before->instruction, instruction)) continue;
        now.stride = address - before->address;
        repeats = now.stride == before->stride;
        g_array_remove_index(prefetchers->strides, i);
        break;
    }
    add_most_recent(prefetchers, prefetchers->strides, &now);
    const CpuModel *model = &prefetchers->model;
    bool is_followed =
        llabs(now.stride) >= model->line_bytes && llabs(now.stride) <= model->core.prefetch_bytes;
    return repeats && is_followed ? now.stride : 0;
}
