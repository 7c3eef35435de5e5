#include "symbols/jvm_agent/java_names.h"

#include <string.h>

// Returns what follows the type.
static const char *put_type(FILE *stream, const char *type) {
    static const char letters[] = "BCDFIJSZ";
    static const char *const primitives[] = {"byte", "char", "double", "float",
                                             "int",  "long", "short",  "boolean"};
    size_t dimensions = strspn(type, "[");
    type += dimensions;
    if (*type == 'L')
        while (*++type && *type != ';') fputc(*type == '/' ? '.' : *type, stream);
    else if (*type && strchr(letters, *type))
        fputs(primitives[strchr(letters, *type) - letters], stream);
    while (dimensions--) fputs("[]", stream);
    return *type ? type + 1 : type;
}

void java_put_method(FILE *stream, const char *class_signature, const char *name,
                     const char *signature) {
    put_type(stream, class_signature);
    fprintf(stream, ".%s(", name);
    for (const char *type = signature + 1; *type && *type != ')';) {
        if (type > signature + 1) fputs(", ", stream);
        type = put_type(stream, type);
    }
    fputc(')', stream);
}

void java_put_source_path(FILE *stream, const char *class_signature, const char *file) {
    const char *last_slash = strrchr(class_signature, '/');
    if (last_slash) fwrite(class_signature + 1, 1, (size_t)(last_slash - class_signature), stream);
    fputs(file, stream);
}
