// Shows a folder at another path, to this process and its children alone.
#pragma once

#include <stdbool.h>

// Returns false if the system does not allow it, as many containers do not. The process may then be
// left in a half-made namespace, which it cannot leave, and should start no command.
bool private_mount(const char *folder, const char *mount_point);
