#include "model/vectors/form.h"

#include <glib.h>

#ifdef __x86_64__
#include "model/vectors/x86_64/avx2_tables.h"

VectorForm vector_form_choose(DisabledSet disabled) {
    if (!optimisation_on(disabled, OPTIMISATION_VECTORS) || !__builtin_cpu_supports("avx2") ||
        !__builtin_cpu_supports("bmi2"))
        return VECTORS_PLAIN;
    // The first processors with AVX-512 slow their clock for it. They also lack vpopcntd.
    if (__builtin_cpu_supports("avx512vpopcntdq") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        optimisation_on(disabled, OPTIMISATION_WIDE_VECTORS))
        return VECTORS_AVX512;
    avx2_tables_init();
    return VECTORS_AVX2;
}
#else
VectorForm vector_form_choose(G_GNUC_UNUSED DisabledSet disabled) {
    return VECTORS_PLAIN;
}
#endif
