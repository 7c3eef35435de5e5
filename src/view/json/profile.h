// A profile's views as JSON, which docs/json.md describes.
#pragma once

#include "analysis/diff.h"
#include "analysis/explain/explain.h"
#include "analysis/listing.h"
#include "view/common/profile_view.h"

#include <jansson.h>

// An object with the schema, the command, the first event and its total, and the notes.
json_t *profile_json_heading(const ProfileView *view);

// The whole of `report`: the heading, and the rows or the whole tree. `rows` may be NULL.
json_t *profile_json_report(const ProfileView *view, const Rows *rows, const ReportStyle *style);

// Arrays to put in the heading's object.
json_t *profile_json_rows(const ProfileView *view, const Rows *rows, const ReportStyle *style);
json_t *profile_json_tree(const ProfileView *view, CallTree *tree, TreeNode *root);

json_t *profile_json_listing(const ProfileView *view, const Listing *listing);
json_t *profile_json_diff(const ProfileView *old, const ProfileView *new, const GArray *rows);

// Of a view that may have no selection.
json_t *profile_json_explanation(const ProfileView *view, const Explanation *explanation);

// Appends the document to the view's output, and frees it.
void profile_json_print(const ProfileView *view, json_t *document);

// Sets an object's `complete`, `warnings` and `notes`.
void profile_json_add_remarks(json_t *object, const Profile *profile);
