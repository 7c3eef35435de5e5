// Which data object is at each address of one address space, as of the last event that it was
// given. For one caller at a time.
#pragma once

#include "collect/objects/inventory.h"
#include "collect/objects/range_map.h"

typedef struct Layout Layout;

// What a Layout knows of one thread. It starts as zeros.
typedef struct {
    uint64_t last_number; // of its events
    Range last_freed;     // which free() still writes to, and realloc() copies from
} LayoutThread;

Layout *layout_new(Inventory *inventory);
void layout_free(Layout *layout);
void layout_inherit(Layout *child, const Layout *parent);

// The event's frames follow it. In an OBJECT_IMAGE, `other` is a SimMapping.number.
void layout_apply(Layout *layout, LayoutThread *thread, const ObjectEvent *event);

// The object of an access that the thread has made since its last event. `hint` is any number that
// tends to go with one object, such as the instruction's.
ObjectId layout_find(Layout *layout, const LayoutThread *thread, uint64_t address, uint32_t hint);

// The program's path, if it took memory from the kernel and has no malloc that is known; or NULL.
const char *layout_unfollowed_program(const Layout *layout);
