#include "recorder/core/requests.h"

#include "recorder/core/active_tools.h"
#include "recorder/core/code_cache.h"

void request_region(Thread *thread, bool begins, GuestAddress name) {
    TOOLS_CALL(region_request, thread, begins, name);
}

void request_valgrind(Thread *thread, GuestAddress arguments, uint64_t *result) {
    // A compiler that runs within the program says that it has changed the code at an address.
    enum { DISCARD_TRANSLATIONS = 0x1002 };
    uint64_t words[CLIENT_REQUEST_WORDS];
    if (!guest_read(words, arguments, sizeof words)) return;
    if (words[0] != DISCARD_TRANSLATIONS) {
        TOOLS_CALL(client_request, thread, words, result);
        return;
    }
    GuestAddress start = words[1];
    uint64_t size_bytes = words[2];
    recorder_lock();
    cache_invalidate(start, start + size_bytes);
    recorder_unlock();
}
