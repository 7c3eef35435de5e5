#include "collect/objects/inventory.h"

#include "profile/builder.h"
#include "symbols/ownership.h"
#include "trace/arena.h"

#include <string.h>

static const struct {
    const char *name;
    bool has_site;
} kinds[OBJECT_KIND_COUNT] = {
    [OBJECT_ALLOCATE] = {"heap", true},
    [OBJECT_MAP_ANONYMOUS] = {"anonymous mapping", true},
    [OBJECT_MAP_FILE] = {"file mapping", true},
    [OBJECT_MAP_MAIN_STACK] = {"stack"},
    [OBJECT_MAP_STACK] = {"stacks of other threads"},
    [OBJECT_MAP_HEAP] = {"heap, outside any block"},
};

// The code map's lock guards all of it, since naming things looks into that map's files.
struct Inventory {
    CodeMap *code;
    GPtrArray *objects, *images;
    GHashTable *image_numbers; // CodeFile -> its index + 1
    GHashTable *sites;
    CallSite nowhere;
    bool are_numbered;
};

static void free_object(void *object) {
    g_free(((DataObject *)object)->name);
    g_free(object);
}

static void free_image(void *data) {
    Image *image = data;
    g_clear_pointer(&image->variables, function_table_free);
    g_free((void *)image->ids);
    g_free(image);
}

static void free_site(void *site) {
    g_free(((CallSite *)site)->function);
    g_free(site);
}

static guint hash_point(const void *point) {
    return (guint)((const CodePoint *)point)->address;
}

static gboolean points_equal(const void *left, const void *right) {
    return memcmp(left, right, sizeof(CodePoint)) == 0;
}

// Takes over the name. Objects past the limit all have the id of none.
static DataObject *add_object(Inventory *inventory, ObjectEventKind kind, char *name) {
    DataObject *object = g_new0(DataObject, 1);
    object->id = inventory->objects->len >> OBJECT_ID_BITS ? 0 : inventory->objects->len;
    object->kind = kind;
    object->name = name;
    g_ptr_array_add(inventory->objects, object);
    return object;
}

Inventory *inventory_new(CodeMap *code) {
    Inventory *inventory = g_new0(Inventory, 1);
    inventory->code = code;
    inventory->objects = g_ptr_array_new_with_free_func(free_object);
    inventory->images = g_ptr_array_new_with_free_func(free_image);
    inventory->image_numbers = g_hash_table_new(NULL, NULL);
    inventory->sites = g_hash_table_new_full(hash_point, points_equal, NULL, free_site);
    add_object(inventory, OBJECT_TIME, NULL);
    return inventory;
}

void inventory_free(Inventory *inventory) {
    g_ptr_array_unref(inventory->objects);
    g_ptr_array_unref(inventory->images);
    g_hash_table_unref(inventory->image_numbers);
    g_hash_table_unref(inventory->sites);
    g_free(inventory);
}

uint32_t inventory_add_image(Inventory *inventory, uint32_t mapping) {
    CodeFile *file = code_map_locate(inventory->code, mapping, &(uint64_t){0});
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(code_map_lock(inventory->code));
    guint known = GPOINTER_TO_UINT(g_hash_table_lookup(inventory->image_numbers, file));
    if (known) return known - 1;
    Image *image = g_new0(Image, 1);
    image->file = file;
    code_file_extent(file, &image->start, &image->end);
    image->end = (image->end + ARENA_PAGE_BYTES - 1) / ARENA_PAGE_BYTES * ARENA_PAGE_BYTES;
    g_ptr_array_add(inventory->images, image);
    g_hash_table_insert(inventory->image_numbers, file, GUINT_TO_POINTER(inventory->images->len));
    return inventory->images->len - 1;
}

Image *inventory_image(Inventory *inventory, uint32_t number) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(code_map_lock(inventory->code));
    return inventory->images->pdata[number];
}

static guint variable_count(const Image *image) {
    return image->variables ? image->variables->functions->len : 0;
}

static void read_variables(Inventory *inventory, Image *image) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(code_map_lock(inventory->code));
    if (image->ids) return;
    code_file_refresh(image->file);
    image->variables = code_file_variables(image->file);
    image->ids = g_new0(_Atomic ObjectId, variable_count(image) + 1);
}

static ObjectId add_global(Inventory *inventory, const Image *image, const Symbol *variable) {
    g_autofree char *file = g_path_get_basename(code_file_path(image->file));
    if (!variable)
        return add_object(inventory, OBJECT_IMAGE, g_strdup_printf("other data in %s", file))->id;
    g_autofree char *name = symbol_demangle(variable->name);
    DataObject *object =
        add_object(inventory, OBJECT_IMAGE, g_strdup_printf("global %s in %s", name, file));
    object->site = (CodePoint){image->file, variable->start};
    object->bytes = variable->end - variable->start;
    return object->id;
}

ObjectId inventory_global(Inventory *inventory, Image *image, uint64_t file_address) {
    if (!image->ids) read_variables(inventory, image);
    const Symbol *variable =
        image->variables ? function_table_floor(image->variables, file_address) : NULL;
    if (variable && file_address >= variable->end) variable = NULL;
    _Atomic ObjectId *id =
        image->ids + (variable ? variable - &g_array_index(image->variables->functions, Symbol, 0)
                               : variable_count(image));
    if (*id) return *id;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(code_map_lock(inventory->code));
    if (!*id) *id = add_global(inventory, image, variable);
    return *id;
}

uint64_t inventory_variable_address(Inventory *inventory, ObjectId id) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(code_map_lock(inventory->code));
    const DataObject *object = inventory->objects->pdata[id];
    return object->kind == OBJECT_IMAGE ? object->site.address : 0;
}

// Such as xmalloc, g_strdup or Pool::allocate: all of a program's blocks may come through one.
static bool is_wrapper(const char *function) {
    static const char *const signs[] = {"alloc", "strdup", "strndup", "operator new", "mmap"};
    g_autofree char *name = g_ascii_strdown(function, (gssize)strcspn(function, "<"));
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
        if (strstr(name, signs[i])) return true;
    return false;
}

static SiteRank rank_of(const StackFrame *frame, const char *function) {
    if (frame->linker_name && is_wrapper(function)) return SITE_IN_WRAPPER;
    if (!frame->point.file || binary_is_system(code_file_path(frame->point.file)) ||
        (frame->source.file && source_is_system(frame->source.file)))
        return SITE_IN_SYSTEM;
    return frame->source.file ? SITE_IN_PROGRAM : SITE_WITHOUT_LINE;
}

// Several functions may be inlined at the point. The site takes the one with the best rank, and of
// those the innermost.
static void describe_site(CallSite *site) {
    if (site->point.file) code_file_refresh(site->point.file);
    CallStack *stack = call_stack_new(NULL, &site->point, 1);
    const GArray *frames = call_stack_frames(stack);
    for (guint i = 0; i < frames->len; i++) {
        const StackFrame *frame = &g_array_index(frames, StackFrame, i);
        g_autofree char *function =
            frame->linker_name ? symbol_short_name(frame->linker_name) : g_strdup(frame->name);
        SiteRank rank = rank_of(frame, function);
        if (i && rank <= site->rank) continue;
        g_free(site->function);
        site->function = g_steal_pointer(&function);
        site->rank = rank;
        site->source = frame->source;
    }
    call_stack_free(stack);
}

CallSite *inventory_site(Inventory *inventory, CodePoint point) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(code_map_lock(inventory->code));
    CallSite *site = g_hash_table_lookup(inventory->sites, &point);
    if (site) return site;
    site = g_new0(CallSite, 1);
    site->point = point;
    describe_site(site);
    g_hash_table_add(inventory->sites, site);
    return site;
}

DataObject *inventory_object(Inventory *inventory, ObjectEventKind kind, CallSite *site) {
    if (!site || !kinds[kind].has_site) site = &inventory->nowhere;
    if (site->objects[kind]) return site->objects[kind];
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(code_map_lock(inventory->code));
    if (site->objects[kind]) return site->objects[kind];
    DataObject *object = add_object(
        inventory, kind,
        g_strconcat(kinds[kind].name, site->function ? " from " : NULL, site->function, NULL));
    object->site = site->point;
    object->source = site->source;
    site->objects[kind] = object;
    return object;
}

static int compare_looks(const DataObject *a, const DataObject *b) {
    int order = g_strcmp0(a->name, b->name);
    if (!order) order = g_strcmp0(a->source.file, b->source.file);
    return order ? order : (a->source.line > b->source.line) - (a->source.line < b->source.line);
}

static int compare_objects(const void *left, const void *right) {
    const DataObject *a = *(DataObject *const *)left, *b = *(DataObject *const *)right;
    int order = compare_looks(a, b);
    return order ? order
                 : (a->site.address > b->site.address) - (a->site.address < b->site.address);
}

// Objects that would look the same, such as two calls on one line, are numbered by address.
static void number_namesakes(Inventory *inventory) {
    guint count = inventory->objects->len;
    g_autofree DataObject **all = g_memdup2(inventory->objects->pdata, count * sizeof(void *));
    qsort(all, count, sizeof(void *), compare_objects);
    for (guint first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && !compare_looks(all[first], all[end]);) end++;
        for (guint i = first; i < end && end - first > 1; i++) {
            g_autofree char *name = all[i]->name;
            all[i]->name = g_strdup_printf("%s #%u", name, i - first + 1);
        }
    }
    inventory->are_numbered = true;
}

uint32_t inventory_profile_row(Inventory *inventory, ObjectId id, Profile *profile) {
    if (!inventory->are_numbered) number_namesakes(inventory);
    const DataObject *object = inventory->objects->pdata[id];
    return profile_add_data(profile, &(ProfileData){
                                         .name = object->name,
                                         .file = profile_add_file(profile, object->source.file),
                                         .line = object->source.line,
                                         .blocks = object->blocks,
                                         .bytes = object->bytes,
                                     });
}
