/* Keeps the two sections of library_to_assembly.c as far apart as they were in the library. */
SECTIONS {
  .library_code : { *(.library_code) }
  .library_data : { *(.library_data) }
} INSERT BEFORE .init;
ASSERT(library_data - library_code == SIZEOF(.library_code), "the library's data has moved")
