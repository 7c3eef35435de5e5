// Which data object is at each address of one address space, as of the last event that it was
// given. For one caller at a time.
#pragma once

#include "collect/objects/inventory.h"
#include "collect/objects/range_map.h"

typedef struct DataLayout DataLayout;

// What a DataLayout knows of one thread. It starts as zeros.
typedef struct {
    uint64_t last_number;   // of its events
    ValuedRange last_freed; // which free() still writes to, and realloc() copies from
} LayoutThread;

DataLayout *layout_new(Inventory *inventory);
void layout_free(DataLayout *layout);
void layout_inherit(DataLayout *child, const DataLayout *parent);

// The event's frames follow it. In an OBJECT_IMAGE, `other` is a SimMapping.number.
void layout_apply(DataLayout *layout, LayoutThread *thread, const ObjectEvent *event);

// The object of an access that the thread has made since its last event. `hint` is any number that
// tends to go with one object, such as the instruction's.
ObjectId layout_find(DataLayout *layout, const LayoutThread *thread, uint64_t address,
                     uint32_t hint);

// Where the heap block or the variable at the address starts, or 0 if it is in neither. `object` is
// what layout_find() gave.
uint64_t layout_find_start(DataLayout *layout, uint64_t address, ObjectId object);

// The program's path, if it took memory from the kernel and has no malloc that is known; or NULL.
const char *layout_unfollowed_program(const DataLayout *layout);
