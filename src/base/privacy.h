// Who may read a file that misscope writes. Profiles and pages hold copies of source files and
// code, so they must not reach anyone from whom those files are kept.
#pragma once

#include <sys/types.h>

// Among the sources of a file, this stands for what only its writer may read: the kernel's code,
// and its addresses, which are kept secret to hinder attacks.
#define PRIVACY_OWNER_ONLY "[owner only]"

#define ACCESS_LIST_ATTRIBUTE "system.posix_acl_access"

// Which of S_IRWXG and S_IRWXO a copy of `source` may have, if it lies in `folder` and belongs to
// `group`. A source is also kept from those who cannot enter the folders above it, unless they
// cannot enter `folder` either. A source that does not exist restricts nothing.
mode_t privacy_of_copy(const char *source, const char *folder, gid_t group);
