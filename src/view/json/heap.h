// The findings of a heap check as JSON.
#pragma once

#include "view/common/heap_words.h"

void heap_json(GString *out, const HeapFindings *findings, HeapView view);
