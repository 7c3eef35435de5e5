// The history's dashboard: the suite's means, the changes with their commits, and every trend.
#pragma once

#include "history/trends.h"

GString *history_page_new(const Trends *trends, const char *title);
