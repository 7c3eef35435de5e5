// What a process has mapped. The kernel reports no unmapping: a new mapping just hides old ones.
//
// A build forks thousands of processes, most of which exec at once. So a fork copies nothing. The
// mappings are a stack of layers, parent and child share the layers that are there, and whichever
// then maps something gets a layer of its own on top:
//
//     parent --> [mapped by the parent since] --+
//                                               +--> [mapped before the fork]
//     child ---> [mapped by the child since] ---+
#pragma once

#include "samples/modules.h"

typedef struct {
    uint64_t start, end;
    uint64_t offset; // of `start` in the module
    CodeModule *module;
    bool is_code;
} ModuleMapping;

typedef struct MappingLayer MappingLayer;

// Reference counted: the threads of a process share one.
typedef struct {
    MappingLayer *top;
    // Two spaces with the same version have the same mappings, so it can be the key of a cache. An
    // empty space has version 0.
    uint64_t version;
    uint32_t pid;              // of its process
    const CodeModule *program; // the first binary that was mapped as code; or NULL
} AddressSpace;

// A copy of `parent`, or an empty space for NULL.
AddressSpace *address_space_new(const AddressSpace *parent);
AddressSpace *address_space_ref(AddressSpace *space);
void address_space_unref(AddressSpace *space);

// `version` must be higher than any that a space has had so far.
void address_space_map(AddressSpace *space, const ModuleMapping *mapping, uint64_t version);

// On every 64-bit architecture that is read here, the kernel has the upper half of all addresses.
static inline bool address_is_in_kernel(uint64_t address) {
    return address >> 63;
}

// NULL if nothing is there.
const ModuleMapping *address_space_find(const AddressSpace *space, uint64_t address);
