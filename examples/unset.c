// Forgets to set one field. See docs/uninitialised.md.
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    int width, margin;
} Layout;

static Layout *layout_new(int width) {
    Layout *layout = malloc(sizeof *layout);
    layout->width = width;
    return layout;
}

int main(void) {
    Layout *layout = layout_new(80), copy = *layout;
    if (copy.width - copy.margin < 40) puts("narrow");
    free(layout);
    return 0;
}
