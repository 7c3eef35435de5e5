// Makes Jansson's JSON values from misscope's texts and numbers, and prints them.
#pragma once

#include "base/warnings.h"

#include <glib.h>
#include <jansson.h>
#include <stdint.h>

// Any bytes: those that are not UTF-8 become U+FFFD.
json_t *json_text(const char *text);

// Arrays of those, from a list of texts and from one that ends with NULL or is NULL.
json_t *json_texts(const GPtrArray *texts);
json_t *json_words(char *const *words);

// Jansson's integers are signed, so a count of 2^63 or more becomes a real number.
json_t *json_count(uint64_t count);
json_t *json_count_pair(uint64_t first, uint64_t second); // as an array

// null for what JSON cannot say: infinity, or not a number.
json_t *json_number(double value);

// Sets an object's `complete` and `warnings`.
void json_add_warnings(json_t *object, const Warnings *warnings);

// Appends the value's text, and frees the value. The flags are those of json_dumps().
void json_append(GString *out, json_t *value, size_t flags);

// The same for all that a command prints: indented, and with a last newline.
void json_append_document(GString *out, json_t *document, size_t flags);
