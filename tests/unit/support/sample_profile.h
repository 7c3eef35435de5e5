// A small profile whose numbers can be checked by hand. tests/data/version-1.prof and
// version-2.prof are this profile.
//
//     thread demo:    main 4 -> walk 402                  instructions
//                            -> ns::helper 2 -> walk 402
//     thread worker:  page_fault 190, in the kernel
//
// walk loops 100 times over the inlined function step, which has 90 of the 100 dTLB-load-misses.
#pragma once

#include "profile/profile.h"

Profile *sample_profile_new(void);
