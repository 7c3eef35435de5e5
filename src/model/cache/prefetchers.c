#include "model/cache/prefetchers.h"

// A prefetcher beside L2 sees physical addresses. They are sure to be contiguous only this far.
enum { STREAM_PAGE_BYTES = 4096 };

static void init_order(SlotOrder *order, uint32_t slot_count) {
    uint8_t newer = ORDER_HEAD;
    for (uint32_t i = 0; i <= slot_count; i++) {
        uint8_t slot = (uint8_t)(i < slot_count ? i : ORDER_HEAD);
        order->older[newer] = slot;
        order->newer[slot] = newer;
        newer = slot;
    }
}

void prefetchers_init(Prefetchers *prefetchers, const CpuModel *model) {
    if (!model->core.prefetch_bytes) return;
    prefetchers->slot_count = model->core.prefetch_streams;
    prefetchers->distance_lines = model->core.prefetch_distance;
    prefetchers->page_lines = STREAM_PAGE_BYTES / model->line_bytes;
    prefetchers->shortest_stride_bytes = model->line_bytes;
    prefetchers->longest_stride_bytes = model->core.prefetch_bytes;
    // The neutral layout numbers lines in the order of their first use, which would make all code
    // that runs for the first time one perfect stream.
    prefetchers->follow_code = model->layout != LAYOUT_NEUTRAL;
    init_order(&prefetchers->stream_order, prefetchers->slot_count);
    init_order(&prefetchers->stride_order, prefetchers->slot_count);
}
