/* The table of output formats. */
#include "report/export/folded.h"
#include "report/json.h"
#include "report/listing.h"

#define EXTENSIONS(...) ((const char *const[]){__VA_ARGS__, NULL})

const Format report_formats[] = {
    {"text", EXTENSIONS(".txt"), listing_write, false, false},
    {"json", EXTENSIONS(".json"), json_write_report, false, false},
    {"folded", EXTENSIONS(".folded", ".collapsed"), folded_write, false, false},
    {0},
};
