#include "base/short_name.h"

#include <glib.h>
#include <string.h>

// Of brackets. Real names stay below 100, and a deeper one is left as it is.
enum { MAX_NESTING = 256 };

typedef struct {
    GString *out;
    unsigned details;
} NameWriter;

// The text from `at` to before `end`.
typedef struct {
    const char *at, *end;
} TextSpan;

#define STARTS(at, literal) (strncmp(at, literal, sizeof(literal) - 1) == 0)
#define ANONYMOUS "(anonymous namespace)"

// Scanning. Each function returns the end of what starts at `at`.

static bool is_word_byte(char byte) {
    return g_ascii_isalnum(byte) || byte == '_' || byte == '$' || byte & 0x80;
}

static const char *skip_word(const char *at) {
    while (is_word_byte(*at)) at++;
    return at;
}

static bool is_operator(const char *at) {
    return STARTS(at, "operator") && !is_word_byte(at[strlen("operator")]);
}

// The signs of an operator are no brackets. Demanglers put a space between "operator<" and its
// template arguments.
static const char *skip_operator_sign(const char *at) {
    static const char *const longest_first[] = {
        "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "()", "[]", "==", "!=",
        "&&",  "||",  "++",  "--",  "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "\"\""};
    for (size_t i = 0; i < G_N_ELEMENTS(longest_first); i++)
        if (g_str_has_prefix(at, longest_first[i])) return at + strlen(longest_first[i]);
    return at + (*at && strchr("<>+-*/%&|^~!=,", *at));
}

// A word with its sign if it is "operator", an arrow, or else one byte.
static const char *skip_token(const char *at) {
    if (!is_word_byte(*at)) return at + (STARTS(at, "->") ? 2 : 1);
    return is_operator(at) ? skip_operator_sign(skip_word(at)) : skip_word(at);
}

static char closer_of(char opener) {
    return opener == '<'   ? '>'
           : opener == '(' ? ')'
           : opener == '[' ? ']'
           : opener == '{' ? '}'
                           : 0;
}

// Brackets with all within them; NULL if they do not close. In other brackets than its own, and
// after a parenthesis, an angle bracket may be a comparison, so it is not counted there.
static const char *skip_group(const char *at) {
    char closers[MAX_NESTING];
    int depth = 0;
    do {
        bool compares = *at == '<' && depth && (closers[depth - 1] != '>' || at[-1] == ')');
        if (!*at || depth == MAX_NESTING) return NULL;
        if (closer_of(*at) && !compares)
            closers[depth++] = closer_of(*at);
        else if (depth && *at == closers[depth - 1])
            depth--;
        at = skip_token(at);
    } while (depth);
    return at;
}

// A group or a token, within a text that ends at `end`.
static const char *skip_item(const char *at, const char *end) {
    const char *next = closer_of(*at) ? skip_group(at) : skip_token(at);
    return next && next < end ? next : end;
}

// The first `wanted` outside brackets, or the span's end.
static const char *find_outside(TextSpan span, const char *wanted) {
    while (span.at < span.end && strncmp(span.at, wanted, strlen(wanted)) != 0)
        span.at = skip_item(span.at, span.end);
    return span.at;
}

static const char *skip_qualifiers(const char *at) {
    static const char *const qualifiers[] = {" const", " volatile", " restrict", " &&", " &"};
    for (size_t i = 0; *at == ' ' && i < G_N_ELEMENTS(qualifiers); i++)
        if (g_str_has_prefix(at, qualifiers[i]) && !is_word_byte(at[strlen(qualifiers[i])]))
            at += strlen(qualifiers[i]);
    return at;
}

// An ABI tag such as "[abi:cxx11]", or the hash after the name of a Rust crate.
static const char *skip_tags(const char *at) {
    enum { MIN_HASH_DIGITS = 8 }; // fewer are an array's size
    while (*at == '[') {
        size_t length =
            STARTS(at, "[abi:") ? strcspn(at, "]") : 1 + strspn(at + 1, "0123456789abcdef");
        if (at[length] != ']' || (length <= MIN_HASH_DIGITS && !STARTS(at, "[abi:"))) break;
        at += length + 1;
    }
    return at;
}

static bool is_one_of(TextSpan word, const char *const *words) {
    for (; *words; words++)
        if (strlen(*words) == (size_t)(word.end - word.at) && g_str_has_prefix(word.at, *words))
            return true;
    return false;
}

// Namespaces that nobody writes, and the hash that ends a Rust name of the legacy mangling.
static bool says_nothing(TextSpan part) {
    enum { RUST_HASH_DIGITS = 16 };
    static const char *const namespaces[] = {"__cxx11", "__1", "__ndk1", "_V2", ANONYMOUS, NULL};
    if (*part.at == 'h' && part.end - part.at == 1 + RUST_HASH_DIGITS)
        return strspn(part.at + 1, "0123456789abcdef") == RUST_HASH_DIGITS;
    return STARTS(part.end, "::") && is_one_of(part, namespaces);
}

// What the standard libraries fill in when the programmer leaves it out.
static bool is_default_argument(const char *at) {
    static const char *const defaults[] = {
        "std::allocator<", "std::char_traits<",    "std::less<",
        "std::equal_to<",  "std::default_delete<", "std::__1::allocator<",
        "std::hash<",      "alloc::alloc::Global", "std::hash::random::RandomState"};
    for (size_t i = 0; i < G_N_ELEMENTS(defaults); i++)
        if (g_str_has_prefix(at, defaults[i])) return true;
    return false;
}

// Writing.

static void write_span(NameWriter *writer, const char *at, const char *end) {
    g_string_append_len(writer->out, at, end - at);
}

// "{lambda(int)#1}" loses its parameters, and "{{closure}}" a pair of braces.
static void write_braces(NameWriter *writer, TextSpan span) {
    g_string_append_c(writer->out, '{');
    for (const char *at = span.at, *next; at < span.end; at = next) {
        next = *at == '{' ? at + 1 : skip_item(at, span.end);
        if (!strchr("{}(<", *at)) write_span(writer, at, next);
    }
    g_string_append_c(writer->out, '}');
}

// One part of a path. Returns false if its template arguments have gone into its name, as those of
// basic_string<char> do.
static bool write_part(NameWriter *writer, TextSpan part) {
    static const char *const with_typedefs[] = {"basic_string",
                                                "basic_string_view",
                                                "basic_ostream",
                                                "basic_istream",
                                                "basic_ifstream",
                                                "basic_ostringstream",
                                                "basic_istringstream",
                                                "basic_stringstream",
                                                "basic_ofstream",
                                                "basic_streambuf",
                                                "basic_stringbuf",
                                                "basic_filebuf",
                                                NULL};
    bool has_typedef = STARTS(part.end, "<char,") && is_one_of(part, with_typedefs);
    if (*part.at == '{')
        write_braces(writer, part);
    else
        write_span(writer, part.at + (has_typedef ? strlen("basic_") : 0), part.end);
    return !has_typedef;
}

static void write_type(NameWriter *writer, TextSpan type, int levels);

// The items between a pair of brackets, with `levels` of template arguments within them.
// NOLINTNEXTLINE(misc-no-recursion): each round has fewer levels
static void write_list(NameWriter *writer, TextSpan group, bool only_first, int levels) {
    const char *first = group.at + 1, *end = group.end - 1;
    bool is_template = *group.at == '<';
    if (is_template && g_str_has_suffix(writer->out->str, "<")) g_string_append_c(writer->out, ' ');
    g_string_append_c(writer->out, *group.at);
    for (const char *at = first, *comma; at < end; at = comma + 1) {
        at += *at == ' ';
        comma = find_outside((TextSpan){at, end}, ",");
        if (at == comma || (at > first && is_template && is_default_argument(at))) continue;
        if (at > first) g_string_append(writer->out, only_first ? ", ..." : ", ");
        if (at > first && only_first) break;
        write_type(writer, (TextSpan){at, comma[-1] == ' ' ? comma - 1 : comma}, levels);
    }
    g_string_append_c(writer->out, closer_of(*group.at));
}

// Writes the last part of the path at `span.at`, and returns the path's end. A lambda keeps the
// name of its function, since its number says little.
// NOLINTNEXTLINE(misc-no-recursion): each round has fewer levels
static const char *write_type_name(NameWriter *writer, TextSpan span, int levels) {
    gsize start = writer->out->len;
    for (const char *at = span.at;;) {
        TextSpan part = {at, skip_item(at, span.end)};
        if (*at == '{' && at > span.at)
            g_string_append(writer->out, "::");
        else
            g_string_truncate(writer->out, start);
        bool has_arguments = write_part(writer, part);
        at = skip_tags(part.end);
        at += STARTS(at, "::<") ? 2 : 0;
        TextSpan arguments = {at, at < span.end && *at == '<' ? skip_item(at, span.end) : at};
        at = arguments.end;
        const char *scope =
            at < span.end && *at == '(' ? skip_qualifiers(skip_item(at, span.end)) : at;
        if (scope + 2 < span.end && STARTS(scope, "::") && scope[2] != '*') {
            at = scope + 2;
            continue;
        }
        if (levels && has_arguments && arguments.end - arguments.at > 1)
            write_list(writer, arguments, false, levels - 1);
        return at;
    }
}

// NOLINTNEXTLINE(misc-no-recursion): each round has fewer levels
static void write_type(NameWriter *writer, TextSpan type, int levels) {
    for (const char *at = type.at; at < type.end;)
        if (is_word_byte(*at) || *at == '{' || STARTS(at, ANONYMOUS))
            at = write_type_name(writer, (TextSpan){at, type.end}, levels);
        else
            g_string_append_c(writer->out, *at++);
}

static int nested_levels(const NameWriter *writer) {
    return writer->details & NAME_NESTED_ARGUMENTS ? 1 : 0;
}

// The name of an operator, with the type that it converts to. NULL if that has no end.
static const char *write_operator(NameWriter *writer, const char *at) {
    const char *type = skip_token(at), *end = type;
    write_span(writer, at, type);
    if (STARTS(type, " <")) return type + 1;
    if (*type != ' ') return type;
    while (end && *end && (*end != '(' || STARTS(end, ANONYMOUS)))
        end = closer_of(*end) ? skip_group(end) : skip_token(end);
    if (end) write_type(writer, (TextSpan){type, end}, 0);
    return end;
}

// What may follow a part: tags, template arguments, parameters and qualifiers. NULL for an error.
static const char *write_details(NameWriter *writer, const char *at, bool has_arguments,
                                 bool *has_parameters) {
    unsigned details = writer->details;
    at = skip_tags(at);
    if (STARTS(at, "::<") && !STARTS(at, "::<impl ")) at += 2;
    const char *end = *at == '<' ? skip_group(at) : at;
    if (!end) return NULL;
    if (end > at && has_arguments &&
        details & (NAME_FIRST_ARGUMENT | NAME_ALL_ARGUMENTS | NAME_NESTED_ARGUMENTS))
        write_list(writer, (TextSpan){at, end}, !(details & NAME_ALL_ARGUMENTS),
                   nested_levels(writer));
    at = end;
    *has_parameters = *at == '(';
    if (!*has_parameters) return at;
    if (!(end = skip_group(at))) return NULL;
    if (details & NAME_PARAMETERS)
        write_list(writer, (TextSpan){at, end}, false, nested_levels(writer));
    at = skip_qualifiers(end);
    if (details & NAME_QUALIFIERS) write_span(writer, end, at);
    return at;
}

static const char *write_path(NameWriter *writer, const char *at, bool *has_parameters);

// Rust's <Type>, <Type as Trait> and <impl Trait for Type>. A type with a path needs no trait to be
// recognised, but "T" or "&str" does.
// NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_NESTING
static void write_impl(NameWriter *writer, TextSpan group) {
    TextSpan inside = {group.at + 1, group.end - 1};
    const char *trait = find_outside(inside, " as ");
    int levels = writer->details & (NAME_FIRST_ARGUMENT | NAME_ALL_ARGUMENTS) ? 1 : 0;
    const char *after_word = skip_tags(skip_word(inside.at));
    bool has_path =
        is_word_byte(*inside.at) && (STARTS(after_word, "::") || after_word == inside.end);
    bool has_brackets = !has_path || (trait < inside.end && writer->details & NAME_TRAIT), unused;
    if (has_brackets) g_string_append_c(writer->out, '<');
    // The copy keeps a malformed path from running on past the brackets.
    g_autofree char *path = g_strndup(inside.at, (gsize)(trait - inside.at));
    if (has_path) write_path(writer, path, &unused);
    if (!has_brackets) return;
    write_type(writer, (TextSpan){has_path ? trait : inside.at, inside.end}, levels);
    g_string_append_c(writer->out, '>');
}

// Parts with "::" between them. Returns their end, or NULL if they are none.
// NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_NESTING
static const char *write_path(NameWriter *writer, const char *at, bool *has_parameters) {
    gsize start = writer->out->len;
    for (bool follows_lambda = false;; at += 2) {
        TextSpan part = {at, closer_of(*at) ? skip_group(at) : skip_word(at + (*at == '~'))};
        if (!part.end || part.end == at || *at == '[') return NULL;
        bool is_left_out = says_nothing(part) || (follows_lambda && STARTS(at, "operator()"));
        bool has_arguments = true;
        if (!is_left_out && writer->out->len > start) g_string_append(writer->out, "::");
        if (is_left_out)
            part.end = *at == '(' ? part.end : skip_token(at);
        else if (*at == '<')
            write_impl(writer, part);
        else if (is_operator(at))
            part.end = write_operator(writer, at);
        else
            has_arguments = write_part(writer, part);
        follows_lambda = STARTS(at, "{lambda");
        at = part.end ? write_details(writer, part.end, has_arguments, has_parameters) : NULL;
        if (!at || !STARTS(at, "::")) return at;
    }
}

// Marks of a copy, such as "@plt" or ".cold", are kept. C++ gets them as C has them.
static bool write_suffix(NameWriter *writer, const char *at) {
    for (const char *end; STARTS(at, " [clone .") && (end = strchr(at, ']')); at = end + 1)
        if (!STARTS(at, " [clone .llvm.")) write_span(writer, strchr(at, '.'), end);
    g_string_append(writer->out, at);
    return !*at || (strchr(".@'", *at) && !strpbrk(at, " (<"));
}

// Words that compilers put before the name of a function that they made for it.
static const char *skip_preface(const char *at) {
    static const char *const prefaces[] = {
        "non-virtual thunk to ",  "virtual thunk to ",      "covariant return thunk to ",
        "transaction clone for ", "TLS init function for ", "TLS wrapper function for "};
    for (size_t i = 0; i < G_N_ELEMENTS(prefaces); i++)
        if (g_str_has_prefix(at, prefaces[i])) return at + strlen(prefaces[i]);
    return at;
}

// A template's name starts with its return type, which is any number of paths with spaces between.
static bool write_function(NameWriter *writer, const char *full) {
    const char *first = skip_preface(full);
    write_span(writer, full, first);
    for (const char *at = first;;) {
        bool has_parameters = false;
        const char *end = write_path(writer, at, &has_parameters);
        if (!end) return false;
        const char *next = end + strspn(end, "*& ");
        if (next == end || next[-1] != ' ' || STARTS(end, " [clone ."))
            return (at == first || has_parameters) && writer->out->len && write_suffix(writer, end);
        g_string_truncate(writer->out, (gsize)(first - full));
        at = next;
    }
}

// Users copy these, so they must not change with the version of a library. It is FNV-1a, folded.
static unsigned digest_of(const char *text) {
    guint32 hash = 2166136261U;
    for (; *text; text++) hash = (hash ^ (guint8)*text) * 16777619U;
    return (hash >> 16 ^ hash) & 0xffff;
}

char *short_name(const char *full, unsigned details) {
    NameWriter writer = {g_string_new(NULL), details};
    if (!strpbrk(full, ":(<") || !write_function(&writer, full)) g_string_assign(writer.out, full);
    if (details & NAME_DIGEST && strcmp(writer.out->str, full) != 0)
        g_string_append_printf(writer.out, "#%04x", digest_of(full));
    return g_string_free(writer.out, false);
}

static bool is_subsequence(const char *part, const char *text) {
    for (; *part && *text; text++) part += *part == *text;
    return !*part;
}

bool short_name_matches(const char *full, const char *typed) {
    g_autofree char *shortest = short_name(full, 0);
    if (!is_subsequence(shortest, typed)) return false;
    for (unsigned details = 0; details < 2 * NAME_LAST_DETAIL; details++) {
        g_autofree char *name = short_name(full, details);
        if (strcmp(name, typed) == 0) return true;
    }
    return false;
}
