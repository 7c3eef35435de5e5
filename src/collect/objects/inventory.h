// The data objects of a run, in all its processes, and their names. Safe to call from several
// threads. Everything that it returns lives as long as it does.
#pragma once

#include "collect/common/code_map.h"
#include "profile/profile.h"
#include "recorder/tools/objects/protocol.h"
#include "symbols/call_stack.h"

typedef uint32_t ObjectId; // 0 for none

enum { OBJECT_ID_BITS = 24 };

typedef struct {
    ObjectId id;
    ObjectEventKind kind; // that makes it; OBJECT_IMAGE for a part of a file
    char *name;
    CodePoint site; // the call that allocates or maps it
    SourceLine source;
    _Atomic uint64_t blocks, bytes;
} DataObject;

// How well a call names what is allocated below it, the best last.
typedef enum { SITE_IN_WRAPPER, SITE_IN_SYSTEM, SITE_WITHOUT_LINE, SITE_IN_PROGRAM } SiteRank;

typedef struct {
    CodePoint point;
    SiteRank rank;
    char *function;
    SourceLine source;
    DataObject *_Atomic objects[OBJECT_KIND_COUNT];
} CallSite;

// An executable or library.
typedef struct {
    CodeFile *file;
    uint64_t start, end; // of its segments, to the end of the last page, as the file has them
    FunctionTable *variables;
    _Atomic(_Atomic ObjectId *) ids; // of each variable, then of the rest; NULL until first needed
} Image;

typedef struct Inventory Inventory;

Inventory *inventory_new(CodeMap *code);
void inventory_free(Inventory *inventory);

// The number is the same for all mappings of one file.
uint32_t inventory_add_image(Inventory *inventory, uint32_t mapping);
Image *inventory_image(Inventory *inventory, uint32_t number);
ObjectId inventory_global(Inventory *inventory, Image *image, uint64_t file_address);

// The address in its file of the object, if that is a variable; else 0.
uint64_t inventory_variable_address(Inventory *inventory, ObjectId id);

// The point's file may be NULL.
CallSite *inventory_site(Inventory *inventory, CodePoint point);
// `site` may be NULL, and does not matter for stacks and the allocator's own memory.
DataObject *inventory_object(Inventory *inventory, ObjectEventKind kind, CallSite *site);

// After the run: the object's row in the profile's `data`.
uint32_t inventory_profile_row(Inventory *inventory, ObjectId id, Profile *profile);
