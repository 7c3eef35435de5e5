// Reads the body lines of a callgrind file into a profile. A line either names where the next costs
// are, or gives costs. A call or a jump takes several lines:
//
//     fn=main                 the function, which holds until the next fn=
//     12 300                  line 12 cost 300
//     cfn=sort                the next call goes to this function
//     calls=5 40              five calls, to its line 40
//     +1 9000                 they were made on line 13, and cost 9000 with everything below them
#pragma once

#include "format/callgrind/scanner.h"

typedef struct CallgrindBody CallgrindBody;

// Both must outlive the result. Errors are set through the scanner.
CallgrindBody *callgrind_body_new(Profile *profile, const CallgrindScanner *scanner);
void callgrind_body_free(CallgrindBody *body);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallgrindBody, callgrind_body_free)

// The thread of the costs that follow. It gets into the profile only if there are some. Its name
// must be a text of the profile.
void callgrind_body_set_thread(CallgrindBody *body, ProfileThread thread);

// A line of the form key=value, and a line of costs.
bool callgrind_body_read_key(CallgrindBody *body, const char *key, const char *value);
bool callgrind_body_read_costs(CallgrindBody *body, const char *line);

// Call this when the next line is no line of costs, and at the end of the file. Returns false if
// there had to be one, since the last line was "calls=". It sets no error.
bool callgrind_body_end_entry(CallgrindBody *body);
