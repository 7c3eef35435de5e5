#include "view/common/jump_lanes.h"

#include "base/numbers.h"

enum { MAX_LANES = 6 };
enum { UP = 1, DOWN = 2, LEFT = 4, RIGHT = 8 }; // the sides of a cell that lines touch

// All the jumps to one row, which share a lane.
typedef struct {
    guint first, last, target; // rows
    uint64_t count;
} DrawnJump;

typedef struct {
    uint8_t lanes[MAX_LANES]; // lane 0 is next to the code
    uint8_t depth;            // of the jumps chosen so far
    guint target;             // the row that this one jumps to, plus 1
    guint jump;               // the DrawnJump that leads here, plus 1
    bool is_source, is_target;
} RowMargin;

static int by_frequency(const void *first, const void *second) {
    const DrawnJump *a = first, *b = second;
    return COMPARE(b->count, a->count);
}

static int by_length(const void *first, const void *second) {
    const DrawnJump *a = first, *b = second;
    return (int)(a->last - a->first) - (int)(b->last - b->first);
}

// Jumps that are known never to have been taken are not drawn, nor are those of a jump table.
static GArray *list_jumps(const GArray *code, RowMargin *margins) {
    GArray *jumps = g_array_new(false, false, sizeof(DrawnJump));
    for (guint i = 0; i < code->len; i++) {
        const ListingRow *row = listing_row(code, i);
        if (!row->targets || row->targets->len != 1) continue;
        const ListingTarget *target = &g_array_index(row->targets, ListingTarget, 0);
        if (target->row < 0 || (row->knows_taken && !target->count)) continue;
        guint to = (guint)target->row;
        margins[i].target = to + 1;
        if (!margins[to].jump)
            margins[to].jump = g_array_append_vals(jumps, &(DrawnJump){to, to, to, 0}, 1)->len;
        DrawnJump *jump = &g_array_index(jumps, DrawnJump, margins[to].jump - 1);
        *jump =
            (DrawnJump){MIN(jump->first, i), MAX(jump->last, i), to, jump->count + target->count};
    }
    return jumps;
}

static void keep_those_with_room(GArray *jumps, RowMargin *margins) {
    g_array_sort(jumps, by_length);
    g_array_sort(jumps, by_frequency);
    guint kept = 0;
    for (guint i = 0; i < jumps->len; i++) {
        DrawnJump jump = g_array_index(jumps, DrawnJump, i);
        guint row = jump.first;
        while (row <= jump.last && margins[row].depth < MAX_LANES) row++;
        if (row <= jump.last) continue;
        for (row = jump.first; row <= jump.last; row++) margins[row].depth++;
        g_array_index(jumps, DrawnJump, kept++) = jump;
    }
    g_array_set_size(jumps, kept);
}

// Returns the number of lanes that it needs, or 0 if none was free.
static int draw_jump(RowMargin *margins, const DrawnJump *jump) {
    bool is_used[MAX_LANES + 1] = {0};
    for (guint row = jump->first; row <= jump->last; row++)
        for (int lane = 0; lane < MAX_LANES; lane++)
            is_used[lane] |= (margins[row].lanes[lane] & (UP | DOWN)) != 0;
    int lane = 0;
    while (is_used[lane]) lane++;
    if (lane == MAX_LANES) return 0;
    for (guint row = jump->first; row <= jump->last; row++) {
        RowMargin *margin = &margins[row];
        margin->lanes[lane] |= (row > jump->first ? UP : 0) | (row < jump->last ? DOWN : 0);
        if (row != jump->target && margin->target != jump->target + 1) continue;
        margin->lanes[lane] |= RIGHT;
        for (int inner = 0; inner < lane; inner++) margin->lanes[inner] |= LEFT | RIGHT;
        *(row == jump->target ? &margin->is_target : &margin->is_source) = true;
    }
    return lane + 1;
}

static const char *glyph(uint8_t sides, bool is_unicode) {
    static const char *const glyphs[2][16] = {
        {" ", "|", "|", "|", "-", "-", "-", "|", "-", "`", ",", "+", "-", "+", "+", "+"},
        {" ", "│", "│", "│", "─", "┘", "┐", "┤", "─", "└", "┌", "├", "─", "┴", "┬", "┼"}};
    return glyphs[is_unicode][sides];
}

char **jump_lanes_draw(const GArray *code, bool is_unicode) {
    g_autofree RowMargin *margins = g_new0(RowMargin, code->len);
    g_autoptr(GArray) jumps = list_jumps(code, margins);
    keep_those_with_room(jumps, margins);
    g_array_sort(jumps, by_length);
    int lane_count = 0;
    for (guint i = 0; i < jumps->len; i++) {
        int needed = draw_jump(margins, &g_array_index(jumps, DrawnJump, i));
        lane_count = MAX(lane_count, needed);
    }
    char **texts = g_new0(char *, code->len + 1);
    for (guint row = 0; row < code->len; row++) {
        GString *text = g_string_new(NULL);
        for (int lane = lane_count - 1; lane >= 0; lane--)
            g_string_append(text, glyph(margins[row].lanes[lane], is_unicode));
        const char *end = glyph(margins[row].is_source ? LEFT | RIGHT : 0, is_unicode);
        if (lane_count) g_string_append(text, margins[row].is_target ? ">" : end);
        texts[row] = g_string_free(text, false);
    }
    return texts;
}
