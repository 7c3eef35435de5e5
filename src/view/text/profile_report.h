// The text of `report`.
#pragma once

#include "view/common/profile_view.h"

// The heading, and then the rows or the whole tree. `rows` may be NULL.
void profile_text_report(const ProfileView *view, const Rows *rows, const ReportStyle *style);

// The table alone.
void profile_text_rows(const ProfileView *view, const Rows *rows, const ReportStyle *style);
