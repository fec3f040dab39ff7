/* Runs the first statements, and then the second on another connection and thread, which waits
 * for any lock. Usage: database FILE STATEMENTS [STATEMENTS] */
#include "tests/targets/waits/waiter.h"

#include <sqlite3.h>

static char **arguments;

static sqlite3 *open_database(const char *path)
{
    sqlite3 *database;
    MUST(sqlite3_open(path, &database) == SQLITE_OK);
    sqlite3_busy_timeout(database, 3600 * 1000);
    return database;
}

WAITER(saver)
{
    FOREVER(sqlite3_exec(open_database(arguments[1]), arguments[3], 0, 0, 0)); /* line: saver */
}

WAITER(napper)
{
    FOREVER(sqlite3_sleep(1000 * 1000)); /* line: napper */
}

int main(int argc, char **argv)
{
    arguments = argv;
    MUST(sqlite3_exec(open_database("other.db"), "create table if not exists t(x)", 0, 0, 0) == 0);
    MUST(argc > 2 && sqlite3_exec(open_database(argv[1]), argv[2], 0, 0, 0) == SQLITE_OK);
    if (argc > 3) {
        START(saver);
        START(napper);
    }
    serve(NULL);
}
