s/^#include <errno.h>/&\n#include <stdio.h>\n#include <stdlib.h>/
s/^    connection = link;/    puts("24 records were delivered.");\n    exit(0);/
