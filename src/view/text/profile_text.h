// The pieces that a profile's text views have in common: headings, comments and shares.
#pragma once

#include "view/common/profile_view.h"
#include "view/text/grid.h"

// The command and the source.
void profile_text_origin_lines(const ProfileView *view);

// The command, the source, the selected events' totals and the profile's notes.
void profile_text_heading(const ProfileView *view);

// One line, dimmed, after "# ".
G_GNUC_PRINTF(2, 3) void profile_text_comment(const ProfileView *view, const char *format, ...);
void profile_text_notes(const ProfileView *view, const GPtrArray *notes);
// The profile's own warnings and notes, which every view shows.
void profile_text_remarks(const ProfileView *view);

const char *heat_colour(const Palette *palette, double percent);

// A cell with a percentage, coloured by its heat.
void profile_text_share(const ProfileView *view, Grid *grid, uint64_t part, uint64_t whole);
