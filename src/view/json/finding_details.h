// What `explain` says of a finding's data, of the changes that were tried, and of --verify.
#pragma once

#include "analysis/explain/explain.h"

#include <jansson.h>

// Adds those fields to the explanation's object, and to each in its array `findings`.
void finding_details_json_add(json_t *document, const Profile *profile,
                              const Explanation *explanation);
