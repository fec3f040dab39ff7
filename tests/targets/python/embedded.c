/* Embeds Python, which calls back into this program, which calls Python again. With -DLATE it loads
 * the library only when it is asked. Python's functions are declared here, for any version. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef LATE
static void (*Py_Initialize)(void);
static int (*PyRun_SimpleStringFlags)(const char *, void *);
#else
void Py_Initialize(void);
int PyRun_SimpleStringFlags(const char *, void *);
#endif

__attribute__((noinline)) static void run_plugin(void)
{
    PyRun_SimpleStringFlags("plugin()", NULL);
    abort();
}

__attribute__((noinline)) static void run_script(void)
{
    char script[400];
    snprintf(script, sizeof script,
             "import ctypes, time\n"
             "def plugin():\n"
             "    print('ready', flush=True)\n"
             "    time.sleep(100000)\n"
             "def script():\n"
             "    ctypes.PYFUNCTYPE(None)(%p)()\n"
             "script()\n",
             (void *)run_plugin);
    PyRun_SimpleStringFlags(script, NULL);
    abort();
}

int main(void)
{
#ifdef LATE
    puts("ready");
    fflush(stdout);
    getchar();
    void *library = dlopen(LATE, RTLD_NOW | RTLD_GLOBAL);
    Py_Initialize = dlsym(library, "Py_Initialize");
    PyRun_SimpleStringFlags = dlsym(library, "PyRun_SimpleStringFlags");
#endif
    Py_Initialize();
    run_script();
    return 1;
}
