// The models' inner loops exist in several forms, one for each kind of vector that the host may
// have.
//
// Each file called NAME.simd.c is compiled once as plain C and, on x86-64, again for AVX2 and for
// AVX-512. It defines what it exports under IN_THIS_FORM(name), from lanes.h. NAME.h declares that
// with IN_EACH_FORM(name), and a user picks one with IN_FORM(form, name). All give equal results.
#pragma once

#include "trace/optimisation.h"

typedef enum { VECTORS_PLAIN, VECTORS_AVX2, VECTORS_AVX512 } VectorForm;

// The 32-bit lanes of the widest form. Lists are padded by this, so that every form can use them.
enum { VECTOR_MAX_LANES = 16 };

// The widest form that this processor can run, and that is not disabled.
VectorForm vector_form_choose(DisabledSet disabled);

#ifdef __x86_64__
#define IN_EACH_FORM(name) name##_plain, name##_avx2, name##_avx512
#define IN_FORM(form, name)                                                                        \
    ((form) == VECTORS_AVX512 ? &name##_avx512                                                     \
     : (form) == VECTORS_AVX2 ? &name##_avx2                                                       \
                              : &name##_plain)
#else
#define IN_EACH_FORM(name) name##_plain
#define IN_FORM(form, name) ((void)(form), &name##_plain)
#endif
