// `explain`'s top-down tree, whole.
#pragma once

#include "analysis/explain/top_down.h"

#include <jansson.h>

// Null for NULL. `locate` gives the fields of a loop's location.
json_t *top_down_json(const Profile *profile, const TopDown *top_down,
                      json_t *(*locate)(const Profile *, FindingLocation));
