// A profile's views as plain text, and the pieces that they have in common.
#pragma once

#include "analysis/call_tree.h"
#include "analysis/diff.h"
#include "analysis/explain/explain.h"
#include "analysis/explain/locations.h"
#include "analysis/listing.h"
#include "analysis/rows.h"
#include "base/numbers.h"
#include "view/text/grid.h"

typedef struct {
    Profile *profile;
    const Selection *selection;
    const Palette *palette;
    bool is_unicode;      // lines and arrows need not be ASCII
    double min_percent;   // rows and tree nodes with less of the first event are left out
    bool has_min_percent; // the user chose it
    GString *out;
    bool is_browsed; // no script reads the text, so its headings need no '#'
} TextView;

// The command and the source.
void profile_text_origin_lines(const TextView *view);

// The command, the source, the selected events' totals and the profile's notes.
void profile_text_heading(const TextView *view);

typedef struct {
    bool hides_children, sorted_by_children;
    CallTree *tree; // to draw one under each row; or NULL
    TreeDirection direction;
} ReportStyle;

void profile_text_rows(const TextView *view, const Rows *rows, const ReportStyle *style);
void profile_text_whole_tree(const TextView *view, CallTree *tree);

typedef struct {
    bool hides_source, hides_code;
    bool is_full; // else the cold stretches of a long listing are left out
} ListingStyle;

void profile_text_listing(const TextView *view, const Listing *listing, const ListingStyle *style);

// Rows whose change is less than `min_percent` of the larger total are left out.
void profile_text_diff(const TextView *old, const TextView *new, const GArray *rows, SortKeys keys);

// The view needs no selection.
void profile_text_explanation(const TextView *view, const Explanation *explanation);

// Pieces.

// The table of `report`, a line at a time. Its optional columns can be turned off after init.
typedef struct {
    const TextView *view;
    const Rows *rows;
    Grid *grid;
    bool shows_children, shows_samples, shows_calls, shows_command, shows_dso;
    int max_symbol_length; // in characters; 0 for no limit
    SourceTexts texts;
} RowsTable;

void rows_table_init(RowsTable *table, const TextView *view, const Rows *rows,
                     const ReportStyle *style);
void rows_table_add_titles(RowsTable *table);
void rows_table_add_row(RowsTable *table, const Row *row);
void rows_table_clear(RowsTable *table);

// What a line of a listing's text stands for.
typedef struct {
    const ListingRow *row;
    const ListingTarget *target; // on a line under the row, where it went or what it called
    bool is_under_row;
} ListingLine;

// Adds a line of titles, and the listing's code or source. `lines` is NULL, or gets a ListingLine
// for each line after the titles.
void profile_text_listing_body(const TextView *view, const Listing *listing,
                               const ListingStyle *style, Grid *grid, GArray *lines);

// "taken 50.8%, missed 47.7% of 412,789", or what a call cost, or "".
char *profile_text_rates(const TextView *view, const ListingRow *row);

// "→ f: 12 calls" or "→ 1177 (a.c:19): 12.6% of jumps".
char *profile_text_target(const TextView *view, const Listing *listing, const ListingRow *row,
                          const ListingTarget *target);

// "/bin/a, /src/a.c:12": the function's object, and where it is defined.
char *profile_text_function_place(const Profile *profile, uint32_t id);

// "f (a.c:12); also a.c:14; called from main (a.c:30)".
char *profile_text_finding_places(const Profile *profile, const Finding *finding);

// "f  (12 calls)".
char *profile_text_node_name(const TextView *view, const TreeNode *node);

// The lines of a tree: those that lead to a node, and those that pass its descendants.
const char *profile_text_tree_joint(const TextView *view, bool is_last);
const char *profile_text_tree_trunk(const TextView *view, bool is_last);

// One line, dimmed, after "# ".
G_GNUC_PRINTF(2, 3) void profile_text_comment(const TextView *view, const char *format, ...);
void profile_text_notes(const TextView *view, const GPtrArray *notes);
// The profile's own warnings and notes, which every view shows.
void profile_text_remarks(const TextView *view);

// The total of the selection's `column`th event.
static inline uint64_t profile_text_total(const TextView *view, uint32_t column) {
    return profile_event(view->profile, view->selection->events[column])->total;
}

const char *heat_colour(const Palette *palette, double percent);

// A cell with a percentage, coloured by its heat.
void profile_text_share(const TextView *view, Grid *grid, uint64_t part, uint64_t whole);

// "(simulated)" or "(measured, 1,200 samples)".
char *profile_text_origin(const ProfileEvent *event);

// "heap from main (file.c:12), 3 blocks, 1.5K in all"
char *profile_text_data(const Profile *profile, uint32_t id);

// "file.c:12", with "??" for what is not known.
char *profile_text_place(const char *path, uint32_t line);

// A source line with spaces for its tabs, and its indentation if that is wanted. "" for NULL.
char *profile_text_source(const char *line, bool is_indented);

// Whether the row passes the view's limit, in any event.
bool profile_text_shows_row(const TextView *view, const Row *row, const ReportStyle *style);

// The least cost that a node under this root must have to be shown.
double profile_text_tree_limit(const TextView *view, const TreeNode *root);

// Adds the lines of the tree under `root` to a report, each after `indent_cells` empty cells.
void profile_text_subtree(const TextView *view, Grid *grid, CallTree *tree, TreeNode *root,
                          guint indent_cells);
