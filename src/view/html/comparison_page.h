// The page of `compare --html`: each benchmark's verdict, and the functions and lines that differ.
#pragma once

#include "regress/comparison.h"

// `sources` is a set of texts. It gets the path of each file of which the page holds a line, from
// the top of the repository unless it lies outside.
GString *comparison_page_new(const Comparison *comparison, GHashTable *sources);
