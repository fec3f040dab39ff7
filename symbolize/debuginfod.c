#include "symbolize/debuginfod.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <unistd.h>

#define DEBUGINFOD_ERROR g_quark_from_static_string("stackpause-debuginfod")

struct Debuginfod {
    void *client;
    void *(*begin)(void);
    int (*find_debuginfo)(void *client, const unsigned char *build_id, int size, char **path);
    void (*end)(void *client);
};

#ifdef STACKPAUSE_STATIC
static bool load_library(G_GNUC_UNUSED Debuginfod *debuginfod, GError **error)
{
    g_set_error(error, DEBUGINFOD_ERROR, 0,
                "this static build cannot use debuginfod: fetch the file with "
                "`debuginfod-find debuginfo PROGRAM` and pass its folder to --debug-dir");
    return false;
}
#else
static bool load_library(Debuginfod *debuginfod, GError **error)
{
    /* Never closed: libcurl's dependencies do not survive unloading. */
    void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
    if (library && (debuginfod->begin = dlsym(library, "debuginfod_begin")) &&
        (debuginfod->find_debuginfo = dlsym(library, "debuginfod_find_debuginfo")) &&
        (debuginfod->end = dlsym(library, "debuginfod_end")))
        return true;
    g_set_error(error, DEBUGINFOD_ERROR, 0,
                "cannot load the debuginfod client (%s): install libdebuginfod1, "
                "or elfutils-debuginfod-client on Fedora",
                dlerror());
    return false;
}
#endif

Debuginfod *debuginfod_new(GError **error)
{
    Debuginfod debuginfod = {0};
    if (!load_library(&debuginfod, error))
        return NULL;
    const char *servers = g_getenv("DEBUGINFOD_URLS");
    if (!servers || !*servers) {
        g_set_error(error, DEBUGINFOD_ERROR, 0,
                    "DEBUGINFOD_URLS is not set: set it to your distribution's debuginfod server");
        return NULL;
    }
    debuginfod.client = debuginfod.begin();
    if (!debuginfod.client) {
        g_set_error(error, DEBUGINFOD_ERROR, 0, "cannot start the debuginfod client");
        return NULL;
    }
    return g_memdup2(&debuginfod, sizeof debuginfod);
}

void debuginfod_free(Debuginfod *debuginfod)
{
    debuginfod->end(debuginfod->client);
    g_free(debuginfod);
}

char *debuginfod_download(Debuginfod *debuginfod, const char *build_id)
{
    char *path = NULL;
    /* A size of 0 says that the id is in hex. */
    int fd =
        debuginfod->find_debuginfo(debuginfod->client, (const unsigned char *)build_id, 0, &path);
    if (fd < 0)
        return NULL;
    close(fd);
    return path;
}
