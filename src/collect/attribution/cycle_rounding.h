// Estimated cycles are counted in hundredths, and a profile holds whole ones.
#pragma once

#include "profile/profile.h"

// Divides every cost of the event `cycles` by 100, so that its rows still add up to its total.
void round_cycles(Profile *profile, uint32_t cycles);
