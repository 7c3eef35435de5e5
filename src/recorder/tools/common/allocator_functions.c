#include "recorder/tools/common/allocator_functions.h"

// Others, such as reallocarray and strdup, call one of these.
const AllocatorFunction allocator_functions[ALLOCATOR_FUNCTION_COUNT] = {
    [ALLOCATOR_MALLOC] = {"malloc", ALLOCATOR_GIVES, FAMILY_MALLOC, .size = 1},
    {"calloc", ALLOCATOR_GIVES, FAMILY_MALLOC, .size = 2, .count = 1},
    {"memalign", ALLOCATOR_GIVES, FAMILY_MALLOC, .size = 2, .alignment = 1},
    {"aligned_alloc", ALLOCATOR_GIVES, FAMILY_MALLOC, .size = 2, .alignment = 1},
    {"valloc", ALLOCATOR_GIVES, FAMILY_MALLOC, .size = 1, .page_aligned = true},
    {"pvalloc", ALLOCATOR_GIVES, FAMILY_MALLOC, .size = 1, .page_aligned = true,
     .whole_pages = true},
    {"posix_memalign", ALLOCATOR_GIVES_THROUGH, FAMILY_MALLOC, .size = 3, .alignment = 2},
    {"realloc", ALLOCATOR_RESIZES, FAMILY_MALLOC, .size = 2},
    {"free", ALLOCATOR_FREES, .family = FAMILY_MALLOC},
    {"malloc_usable_size", ALLOCATOR_MEASURES, .family = FAMILY_MALLOC},

    {"_Znwm", ALLOCATOR_GIVES, FAMILY_NEW, .size = 1},
    {"_ZnwmRKSt9nothrow_t", ALLOCATOR_GIVES, FAMILY_NEW, .size = 1},
    {"_ZnwmSt11align_val_t", ALLOCATOR_GIVES, FAMILY_NEW, .size = 1, .alignment = 2},
    {"_ZnwmSt11align_val_tRKSt9nothrow_t", ALLOCATOR_GIVES, FAMILY_NEW, .size = 1, .alignment = 2},
    {"_ZdlPv", ALLOCATOR_FREES, .family = FAMILY_NEW},
    {"_ZdlPvm", ALLOCATOR_FREES, .family = FAMILY_NEW},
    {"_ZdlPvRKSt9nothrow_t", ALLOCATOR_FREES, .family = FAMILY_NEW},
    {"_ZdlPvSt11align_val_t", ALLOCATOR_FREES, .family = FAMILY_NEW},
    {"_ZdlPvmSt11align_val_t", ALLOCATOR_FREES, .family = FAMILY_NEW},
    {"_ZdlPvSt11align_val_tRKSt9nothrow_t", ALLOCATOR_FREES, .family = FAMILY_NEW},

    {"_Znam", ALLOCATOR_GIVES, FAMILY_NEW_ARRAY, .size = 1},
    {"_ZnamRKSt9nothrow_t", ALLOCATOR_GIVES, FAMILY_NEW_ARRAY, .size = 1},
    {"_ZnamSt11align_val_t", ALLOCATOR_GIVES, FAMILY_NEW_ARRAY, .size = 1, .alignment = 2},
    {"_ZnamSt11align_val_tRKSt9nothrow_t", ALLOCATOR_GIVES, FAMILY_NEW_ARRAY, .size = 1,
     .alignment = 2},
    {"_ZdaPv", ALLOCATOR_FREES, .family = FAMILY_NEW_ARRAY},
    {"_ZdaPvm", ALLOCATOR_FREES, .family = FAMILY_NEW_ARRAY},
    {"_ZdaPvRKSt9nothrow_t", ALLOCATOR_FREES, .family = FAMILY_NEW_ARRAY},
    {"_ZdaPvSt11align_val_t", ALLOCATOR_FREES, .family = FAMILY_NEW_ARRAY},
    {"_ZdaPvmSt11align_val_t", ALLOCATOR_FREES, .family = FAMILY_NEW_ARRAY},
    {"_ZdaPvSt11align_val_tRKSt9nothrow_t", ALLOCATOR_FREES, .family = FAMILY_NEW_ARRAY},
};
