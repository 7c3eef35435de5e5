// Estimated cycles are counted in hundredths, and a profile holds whole ones.
#pragma once

#include "model/event.h"
#include "profile/profile.h"

// Divides every cost of each event that is counted in hundredths by 100, so that its rows still add
// up to its total. `events` says what each event of the profile is.
void round_cycles(Profile *profile, const SimEvent *events);
