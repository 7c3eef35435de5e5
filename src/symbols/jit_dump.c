#include "symbols/jit_dump.h"

#include "symbols/jit_lines.h"
#include "symbols/jit_names.h"

enum {
    MAX_RECORD_BYTES = 1 << 28, // runtimes refuse to compile a function to even a tenth of this
    // V8 and LLVM add this to each line's address, since `perf inject` puts the code after an ELF
    // header. Other runtimes do not, and nothing in the file says which kind it is. But in theirs,
    // some function has a line within its first bytes.
    LINE_SHIFT_BYTES = 64,
    INDEX_PAGE_BYTES = 4096,
    MAX_VERSIONS_SEARCHED = 256, // in one page; a look-up is for code that ran moments ago
};

typedef struct {
    Symbol symbol; // first, so that it can be cast back
    GBytes *code;  // or NULL
    GBytes *lines; // the body of that record; or NULL
    JitRecordKind lines_kind;
    DebugInfo *info; // NULL until it is asked for
} Piece;

struct JitDump {
    GByteArray *unread; // the start of a record
    bool has_header, is_damaged, is_from_agent, has_unshifted_lines;
    GPtrArray *pieces;
    GTree *current;        // the pieces that nothing has replaced, none overlapping
    GHashTable *all;       // a set of the pieces, by address in memory
    GHashTable *last_like; // a set of the last pieces of each name and extent
    GHashTable *waiting;   // Pieces that so far have only their lines, by the code's address
    GHashTable *replaced;  // by page: an array of the replaced pieces there that have code
    GStringChunk *names;
    JitTexts *texts;
};

static void piece_free(void *data) {
    Piece *piece = data;
    g_bytes_unref(piece->code);
    g_bytes_unref(piece->lines);
    g_clear_pointer(&piece->info, debug_info_free);
    g_free(piece);
}

static guint hash_symbol(const void *symbol) {
    return g_int64_hash(&((const Symbol *)symbol)->start);
}

static gboolean symbols_equal(const void *left, const void *right) {
    const Symbol *a = left, *b = right;
    return a->start == b->start && a->end == b->end && g_strcmp0(a->name, b->name) == 0;
}

JitDump *jit_dump_new(void) {
    JitDump dump = {
        .unread = g_byte_array_new(),
        .pieces = g_ptr_array_new_with_free_func(piece_free),
        .current = g_tree_new(symbol_compare_extents),
        .all = g_hash_table_new(NULL, NULL),
        .last_like = g_hash_table_new(hash_symbol, symbols_equal),
        .waiting = g_hash_table_new_full(NULL, NULL, NULL, piece_free),
        .replaced = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
        .names = g_string_chunk_new(4096),
        .texts = jit_texts_new(),
    };
    return g_memdup2(&dump, sizeof dump);
}

void jit_dump_free(JitDump *dump) {
    g_byte_array_unref(dump->unread);
    g_tree_unref(dump->current);
    g_hash_table_unref(dump->all);
    g_hash_table_unref(dump->last_like);
    g_hash_table_unref(dump->waiting);
    g_hash_table_unref(dump->replaced);
    g_ptr_array_unref(dump->pieces);
    g_string_chunk_free(dump->names);
    jit_texts_free(dump->texts);
    g_free(dump);
}

static bool take_struct(ByteCursor *cursor, void *target, size_t size_bytes) {
    const uint8_t *bytes = cursor_take(cursor, 1, size_bytes);
    if (bytes) memcpy(target, bytes, size_bytes);
    return bytes != NULL;
}

static void retire(JitDump *dump, Piece *piece) {
    g_tree_remove(dump->current, piece);
    for (uint64_t page = piece->symbol.start / INDEX_PAGE_BYTES;
         piece->code && page <= (piece->symbol.end - 1) / INDEX_PAGE_BYTES; page++) {
        GPtrArray *pieces = g_hash_table_lookup(dump->replaced, GSIZE_TO_POINTER(page));
        if (!pieces)
            g_hash_table_insert(dump->replaced, GSIZE_TO_POINTER(page), pieces = g_ptr_array_new());
        g_ptr_array_add(pieces, piece);
    }
}

// Takes over the piece.
static void place(JitDump *dump, Piece *piece) {
    bool has_extent = piece->symbol.start < piece->symbol.end;
    for (Piece *old; has_extent && (old = g_tree_lookup(dump->current, piece));) retire(dump, old);
    if (!has_extent || !*piece->symbol.name) {
        piece_free(piece);
        return;
    }
    g_ptr_array_add(dump->pieces, piece);
    g_tree_insert(dump->current, piece, piece);
    g_hash_table_add(dump->all, piece);
    g_hash_table_add(dump->last_like, piece);
}

static void take_load(JitDump *dump, ByteCursor body) {
    JitLoad load;
    if (!take_struct(&body, &load, sizeof load)) return;
    const char *name = cursor_text(&body);
    void *piece_or_null = NULL;
    g_hash_table_steal_extended(dump->waiting, GSIZE_TO_POINTER(load.address), NULL,
                                &piece_or_null);
    Piece *piece = piece_or_null ?: g_new0(Piece, 1);
    piece->symbol = (Symbol){load.address, load.address + load.size_bytes,
                             g_string_chunk_insert_const(dump->names, name),
                             .kind = jit_name_is_stub(name) ? SYMBOL_STUB : SYMBOL_NAMED};
    const uint8_t *code = cursor_take(&body, load.size_bytes, 1);
    if (code) piece->code = g_bytes_new(code, load.size_bytes);
    place(dump, piece);
}

// The copy's code is left out, since its relative addresses are no longer right.
static void take_move(JitDump *dump, ByteCursor body) {
    JitMove move;
    if (!take_struct(&body, &move, sizeof move)) return;
    Piece *old = (Piece *)jit_dump_find(dump, move.old_address);
    if (!old) return;
    retire(dump, old);
    Piece moved = {old->symbol, .lines = old->lines ? g_bytes_ref(old->lines) : NULL,
                   .lines_kind = old->lines_kind};
    moved.symbol.start = move.new_address;
    moved.symbol.end = move.new_address + move.size_bytes;
    place(dump, g_memdup2(&moved, sizeof moved));
}

static void take_lines(JitDump *dump, JitRecordKind kind, ByteCursor body) {
    Piece piece = {.lines = g_bytes_new(body.at, cursor_left(&body)), .lines_kind = kind};
    uint64_t address = cursor_u64(&body);
    g_hash_table_insert(dump->waiting, GSIZE_TO_POINTER(address), g_memdup2(&piece, sizeof piece));
    if (kind == JIT_RECORD_LINES && cursor_u64(&body))
        dump->has_unshifted_lines |= cursor_u64(&body) - address < LINE_SHIFT_BYTES;
}

// These two return false if what comes next is not all there, or is damaged.
static bool take_header(JitDump *dump, ByteCursor *input) {
    JitDumpHeader header;
    ByteCursor start = *input;
    if (!take_struct(&start, &header, sizeof header)) return false;
    dump->is_damaged = header.magic != JIT_DUMP_MAGIC || header.size_bytes < sizeof header ||
                       header.size_bytes > MAX_RECORD_BYTES;
    if (dump->is_damaged || header.size_bytes > cursor_left(input)) return false;
    cursor_take(input, header.size_bytes, 1);
    dump->is_from_agent = header.writer == JIT_DUMP_BY_AGENT;
    return dump->has_header = true;
}

static bool take_record(JitDump *dump, ByteCursor *input) {
    JitRecordHeader header;
    ByteCursor start = *input;
    if (!take_struct(&start, &header, sizeof header)) return false;
    dump->is_damaged = header.size_bytes < sizeof header || header.size_bytes > MAX_RECORD_BYTES;
    if (dump->is_damaged || header.size_bytes > cursor_left(input)) return false;
    ByteCursor body = cursor_after(cursor_part(input, header.size_bytes, 1), 1, sizeof header);
    if (header.kind == JIT_RECORD_LOAD) take_load(dump, body);
    if (header.kind == JIT_RECORD_MOVE) take_move(dump, body);
    if (header.kind == JIT_RECORD_LINES || header.kind == JIT_RECORD_INLINED_LINES)
        take_lines(dump, header.kind, body);
    return true;
}

void jit_dump_append(JitDump *dump, const uint8_t *bytes, size_t size_bytes) {
    g_assert(size_bytes <= MAX_RECORD_BYTES);
    if (dump->is_damaged || !size_bytes) return;
    g_byte_array_append(dump->unread, bytes, (guint)size_bytes);
    ByteCursor input = cursor_over(dump->unread->data, dump->unread->len);
    while (dump->has_header ? take_record(dump, &input) : take_header(dump, &input)) continue;
    guint read_bytes = (guint)(input.at - dump->unread->data);
    if (read_bytes) g_byte_array_remove_range(dump->unread, 0, read_bytes);
}

void jit_dump_restart(JitDump *dump) {
    g_byte_array_set_size(dump->unread, 0);
    dump->has_header = dump->is_damaged = false;
}

bool jit_dump_is_damaged(const JitDump *dump) {
    return dump->is_damaged;
}

bool jit_dump_is_from_agent(const JitDump *dump) {
    return dump->is_from_agent;
}

const Symbol *jit_dump_find(const JitDump *dump, uint64_t address) {
    return g_tree_lookup(dump->current, &(Symbol){.start = address, .end = address + 1});
}

static bool has_code(const Piece *piece, uint64_t address, const uint8_t *code, size_t size_bytes) {
    const Symbol *symbol = &piece->symbol;
    if (address < symbol->start || address >= symbol->end || size_bytes > symbol->end - address)
        return false;
    const uint8_t *own = g_bytes_get_data(piece->code, NULL);
    return memcmp(own + (address - symbol->start), code, size_bytes) == 0;
}

const Symbol *jit_dump_find_replaced(const JitDump *dump, uint64_t address, const uint8_t *code,
                                     size_t size_bytes) {
    const Piece *current = (const Piece *)jit_dump_find(dump, address);
    const GPtrArray *pieces =
        g_hash_table_lookup(dump->replaced, GSIZE_TO_POINTER(address / INDEX_PAGE_BYTES));
    if (!pieces || !current || !current->code || has_code(current, address, code, size_bytes))
        return NULL;
    for (guint age = 1; age <= MIN(pieces->len, MAX_VERSIONS_SEARCHED); age++)
        if (has_code(pieces->pdata[pieces->len - age], address, code, size_bytes))
            return pieces->pdata[pieces->len - age];
    return NULL;
}

const GPtrArray *jit_dump_symbols(const JitDump *dump) {
    return dump->pieces;
}

static Piece *piece_of(const JitDump *dump, const Symbol *symbol) {
    return g_hash_table_lookup(dump->all, symbol) ?: g_hash_table_lookup(dump->last_like, symbol);
}

DebugInfo *jit_dump_lines(JitDump *dump, const Symbol *symbol) {
    Piece *piece = piece_of(dump, symbol);
    if (!piece || piece->info) return piece ? piece->info : NULL;
    if (!piece->lines || !g_bytes_get_size(piece->lines) || jit_name_has_false_lines(symbol->name))
        return NULL;
    JitLinesRecord record = {
        piece->lines_kind,
        cursor_over(g_bytes_get_data(piece->lines, NULL), g_bytes_get_size(piece->lines)),
        .start = symbol->start, .end = symbol->end};
    uint32_t line;
    g_autofree char *script = jit_name_script(symbol->name, &line);
    record.script = script;
    record.origin = cursor_u64(&record.body) + (dump->has_unshifted_lines ? 0 : LINE_SHIFT_BYTES);
    return piece->info = jit_lines_new(&record, dump->texts);
}

const uint8_t *jit_dump_code(const JitDump *dump, const Symbol *symbol) {
    const Piece *piece = piece_of(dump, symbol);
    return piece && piece->code ? g_bytes_get_data(piece->code, NULL) : NULL;
}
