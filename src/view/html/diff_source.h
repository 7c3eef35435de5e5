// One function's source in the page of two profiles: the new text, with each line's two costs.
#pragma once

#include "analysis/diff.h"
#include "analysis/source_text.h"

#include <jansson.h>

// `lines` are DiffRows by symbol and line, and `texts` are the new profile's. The result is NULL if
// that has none of the function's text, and otherwise an array of
//
//   {file}                       the start of a file
//   {line, text}                 a line that is there for its neighbours
//   {line, text, costs, ran}     one that ran. It lacks `line` if it is only in the old source
json_t *diff_source_json(const GArray *lines, const char *symbol, SourceTexts *texts);
