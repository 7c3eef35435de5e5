# Writes a grammar for Bison: expressions with many levels of operators, and statements that use each.
BEGIN {
    levels = 110
    for (i = 0; i < levels; i++) print "%token OPERATOR" i " KEYWORD" i
    print "%token NAME\n%%\nprogram: %empty | program statement;"
    for (i = 0; i < levels; i++) {
        print "statement: KEYWORD" i " level" i " ';' | KEYWORD" i " '{' program '}';"
        print "level" i ": level" i " OPERATOR" i " level" (i + 1) " | level" (i + 1) ";"
    }
    print "level" levels ": NAME | NAME '(' level0 ')' | '(' level0 ')';"
}
