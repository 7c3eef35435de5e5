// Starts the program that one file names, with the variable that another holds. A shell could do
// that too, but its own work would grow with their length.
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_BYTES = 8192 };

static char *contents(const char *path) {
    char *text = calloc(MOST_BYTES + 1, 1);
    if (read(open(path, O_RDONLY | O_CLOEXEC), text, MOST_BYTES) <= 0) exit(1);
    return text;
}

int main(void) {
    char *arguments[] = {contents("executable.txt"), NULL};
    putenv(contents("variable.txt"));
    execv(arguments[0], arguments);
    return 1;
}
