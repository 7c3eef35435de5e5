#include "recorder/tools/heap/state.h"

const Tool *heap_self;
HeapSettings heap_settings;
const HeapWatcher *heap_watcher;
Hook heap_return_hook;

void heap_state_init(const Tool *self, const HeapSettings *settings, Hook at_return) {
    heap_self = self;
    heap_settings = *settings;
    heap_return_hook = at_return;
}
