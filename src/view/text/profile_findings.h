// The findings of `explain` as text.
#pragma once

#include "analysis/explain/explain.h"
#include "view/common/profile_view.h"

// The view needs no selection.
void profile_text_explanation(const ProfileView *view, const Explanation *explanation);
