// `report --sort cacheline` as JSON, which docs/json.md describes.
#pragma once

#include "analysis/cachelines.h"
#include "view/common/profile_view.h"

#include <jansson.h>

json_t *cachelines_json(const ProfileView *view, const Cachelines *cachelines);
