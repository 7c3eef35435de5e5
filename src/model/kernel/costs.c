// The multiples come from loops like those that measure the keys, on Linux with ext4.
#include "model/kernel/costs.h"

#include "model/kernel/page_table.h"

enum { KIB = 1024 };

uint64_t kernel_cost_of_pages(const CpuKernel *keys, const PageWork *work) {
    // kernel.new_page and kernel.file_page each cover a page's whole life. Its end takes a fifth of
    // the first, and half of the second.
    const uint64_t to_free = keys->new_page / 5, to_unmap = keys->file_page / 2;
    const uint64_t to_copy = (uint64_t)keys->copy * (KERNEL_PAGE_BYTES / KIB);
    return work->faults * keys->fault + work->allocated * (keys->new_page - to_free) +
           work->freed * to_free + work->copied * to_copy +
           work->huge_allocated * LEAF_PAGES * to_copy + // zeroing is as slow as copying
           work->mapped * (keys->file_page - to_unmap) + work->unmapped * to_unmap;
}

static uint64_t cost_of_kind(const CpuKernel *keys, CallKind kind) {
    const uint64_t call = keys->call, path = keys->path, process = keys->process;
    switch (kind) {
    case CALL_CHEAP:
        return call;
    case CALL_FILE:
        return call + keys->file_call;
    case CALL_PATH:
        return call + path;
    case CALL_OPEN:
        return call + path + keys->file_call;
    case CALL_NAME:
        return call + 10 * path;
    case CALL_SWITCH:
        return 2 * (uint64_t)keys->mapping;
    case CALL_PIPE: // the reader and the writer each bear half of a switch
    case CALL_MAPPING:
        return keys->mapping;
    // The last fifth of kernel.process is its page faults, which are priced apart.
    case CALL_FORK:
        return process / 5;
    case CALL_EXEC:
        return 3 * process / 5;
    case CALL_THREAD:
        return process / 20;
    case CALL_SIGNAL:
    case CALL_FAULT_SIGNAL:
        return 2 * (uint64_t)keys->fault;
    default:
        return 0;
    }
}

static uint64_t cost_of_bytes(const CpuKernel *keys, BytesFate fate, uint64_t size_bytes) {
    enum { ENTRY_BYTES = 32 }; // a usual entry of a directory, which costs half a look-up
    uint64_t copying = size_bytes * keys->copy / KIB;
    switch (fate) {
    case BYTES_COPIED:
        return copying;
    case BYTES_APPENDED: // the file's size and times must be updated too
        return keys->file_call + size_bytes * keys->new_page / KERNEL_PAGE_BYTES;
    case BYTES_RANDOM:
        return 30 * copying;
    case BYTES_LISTED:
        return size_bytes * (keys->path / 2) / ENTRY_BYTES;
    default:
        return 0;
    }
}

uint64_t kernel_cost_of_call(const CpuKernel *keys, const KernelCall *call) {
    return cost_of_kind(keys, call->kind) + cost_of_bytes(keys, call->fate, call->size_bytes);
}
