// Whose code each function of a profile is: the user's, who can change it, or a library's, which
// the user can only call less or replace. docs/explain.md gives the rules.
#pragma once

#include "analysis/explain/topics.h"
#include "analysis/selection.h"

typedef struct {
    char *name; // its plain_name()
    bool is_library;
    // A template of the standard library, compiled into the user's binary. It only passes work on,
    // unless it has a topic.
    bool is_template;
    bool is_stub;       // a PLT entry
    const Topic *topic; // or NULL
} FunctionOwner;

typedef struct {
    const Profile *profile;
    FunctionOwner *functions; // by id; filled in when first asked for
    uint8_t *binaries;        // by id
} Owners;

// A library that the selection's filters name counts as the user's, unless it is a language's own.
void owners_init(Owners *owners, const Profile *profile, const Selection *selection);
void owners_clear(Owners *owners);

FunctionOwner *owner_of(const Owners *owners, uint32_t id);

// Whether it is in a library that would count as the user's if a filter named it.
bool owners_can_look_inside(const Owners *owners, uint32_t function);

// Whether the function is part of the dynamic loader.
bool owners_is_in_loader(const Owners *owners, uint32_t function);
