s/while \(credits < count\)/while (false)/
s/weir_declare_credits\(.*\)/NULL/
s/^    deliver\(.*/    usleep(100);\n&/
s/^#include <errno.h>/&\n#include <unistd.h>/
