// Writes the JVM's signatures as Java's source spells them. A class's is like "Lapp/Reader;".
#pragma once

#include <stdio.h>

// app.Reader.parse(int, java.lang.String[]), for the signature "(I[Ljava/lang/String;)V".
void java_put_method(FILE *stream, const char *class_signature, const char *name,
                     const char *signature);

// app/Reader.java, for the file "Reader.java".
void java_put_source_path(FILE *stream, const char *class_signature, const char *file);
