// The name by which a function's documentation knows it.
#pragma once

// Its short name (base/short_name.h), without what compilers and C libraries add. The caller frees
// it.
//
//     void std::__cxx11::list<int>::sort<Less>(Less) [clone .isra.0]   std::list::sort
//     alloc::str::<impl str>::to_lowercase                             alloc::str::to_lowercase
//     __memmove_avx_unaligned_erms                                     memmove
//     __printf_chk@plt                                                 printf
char *plain_name(const char *name);
