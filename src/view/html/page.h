// The shell of every HTML page: one file that needs nothing else, and that its
// Content-Security-Policy keeps from loading or running anything else.
//
// The page called NAME is page.html, page*.css and page*.js around this folder's NAME.html and
// every other NAME*.css and NAME*.js, all of which the build embeds. Its scripts run as one module.
// What varies is data: JSON in named parts, which a script unpacks with `await pageData(name)`
// when it needs one. Parts are deflated and in Base64, so no text in them can become markup.
#pragma once

#include "profile/profile.h"

#include <glib.h>
#include <jansson.h>
#include <stdint.h>

// Appends a part to a page's data, and frees the value.
void page_add_data(GString *data, const char *name, json_t *value);

// The same, for the part NAME-NUMBER.
void page_add_numbered_data(GString *data, const char *name, size_t number, json_t *value);

// The whole page. The title is untrusted text.
GString *page_new(const char *name, const char *title, const GString *data);

// Untrusted text, as base/text.h makes it printable. A very long one is cut.
json_t *page_text(const char *untrusted);
json_t *page_owned_text(char *untrusted); // and frees it
json_t *page_texts(char *const *texts, guint count);

// A number, or a string of digits where JavaScript's numbers would round it.
json_t *page_count(uint64_t count);

// Sets the member whose name is this number, and takes the value.
void page_set_numbered(json_t *object, uint32_t number, json_t *value);

// The profile's warnings and notes, which every page of it shows.
json_t *page_profile_notes(const Profile *profile);

// A function's name as page_names.js takes it: an array of its scopes, and then the rest.
json_t *page_function_name(const char *untrusted);
