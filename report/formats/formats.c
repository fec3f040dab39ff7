#include "report/formats/formats.h"

#include "report/formats/writers.h"

#define EXTENSIONS(...) ((const char *const[]){__VA_ARGS__, NULL})

const Format report_formats[] = {
    {"text", EXTENSIONS(".txt"), listing_write, false, false},
    {"json", EXTENSIONS(".json"), json_write_report, false, false},
    {"html", EXTENSIONS(".html", ".htm"), html_write_page, true, false},
    {"folded", EXTENSIONS(".folded", ".collapsed"), folded_write, false, false},
    {"pprof", EXTENSIONS(".pprof", ".pprof.gz", ".pb.gz", ".prof"), pprof_write, false, true},
    {"speedscope", EXTENSIONS(".speedscope.json", ".speedscope"), speedscope_write, true, false},
    {"trace", EXTENSIONS(".trace.json", ".trace"), trace_write, true, false},
    {0},
};
