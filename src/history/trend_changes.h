// Finds a trend's changes, and tells those that commits made from those of the toolchain.
#pragma once

#include "history/trend.h"

// Fills the trend's changes and breaks, which are empty.
void trend_find_changes(Trend *trend, double least_share);

// If `trend` carries on `earlier` under another revision of the model, this gives it a break at its
// first point that says so.
void trend_note_new_revision(Trend *trend, const Trend *earlier);
