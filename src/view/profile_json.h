// A profile's views as JSON, which docs/report.md describes.
#pragma once

#include "view/text/profile_text.h"

#include <jansson.h>

// An object with the schema, the command, the first event and its total, and the notes.
json_t *profile_json_heading(const TextView *view);

// Arrays to put in that object.
json_t *profile_json_rows(const TextView *view, const Rows *rows, const ReportStyle *style);
json_t *profile_json_tree(const TextView *view, CallTree *tree, TreeNode *root);

json_t *profile_json_listing(const TextView *view, const Listing *listing);
json_t *profile_json_diff(const TextView *old, const TextView *new, const GArray *rows);

// Of a view that may have no selection.
json_t *profile_json_explanation(const TextView *view, const Explanation *explanation);

// Appends the document to the view's output, and frees it.
void profile_json_print(const TextView *view, json_t *document);

// Sets an object's `complete`, `warnings` and `notes`.
void profile_json_add_remarks(json_t *object, const Profile *profile);
