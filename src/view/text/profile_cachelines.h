// `report --sort cacheline`, for people.
#pragma once

#include "analysis/cachelines.h"
#include "view/common/profile_view.h"

void profile_text_cachelines(const ProfileView *view, const Cachelines *cachelines);
