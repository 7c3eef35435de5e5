// Checks one access against the blocks and marks themselves, and reports it if it is an error.
#pragma once

#include "recorder/core/hooks.h"

// The handler of a hook whose data is an Access.
HookHandler heap_check_access;
