/* Thread "subject" computes, touches new pages, and has the kernel fill others. It times each. */
#include "tests/targets/target.h"

#include <sys/mman.h>
#include <sys/prctl.h>

enum {
    PAGE = 4096,
    TOUCHED_PAGES = 512,
    FILLED_PAGES = 1024
};

static _Atomic int64_t compute_ns, touch_ns, fill_ns;

static NOINLINE void compute(void)
{
    for (volatile int i = 0; i < 300000; i++)
        continue;
}

static NOINLINE void touch(volatile char *pages)
{
    for (size_t i = 0; i < TOUCHED_PAGES; i++)
        pages[i * PAGE] = 1;
}

static NOINLINE void fill(char *pages)
{
    const size_t size = (size_t)FILLED_PAGES * PAGE;
    MUST(mmap(pages, size, PROT_READ | PROT_WRITE,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1, 0) == pages);
    MUST(madvise(pages, size, MADV_DONTNEED) == 0);
}

static void *subject(void *pages)
{
    for (;;) {
        int64_t began = now_ns();
        compute();
        int64_t computed = now_ns();
        fill(pages);
        int64_t filled = now_ns();
        touch(pages);
        compute_ns += computed - began;
        fill_ns += filled - computed;
        touch_ns += now_ns() - filled;
    }
    return NULL;
}

static void answer(const char *question)
{
    (void)question;
    printf("{\"compute\": %ld, \"touch\": %ld, \"fill\": %ld}", compute_ns, touch_ns, fill_ns);
}

int main(void)
{
    MUST(prctl(PR_SET_THP_DISABLE, 1UL, 0UL, 0UL, 0UL) == 0);
    void *pages =
        mmap(NULL, (size_t)FILLED_PAGES * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(pages != MAP_FAILED);
    start_thread("subject", subject, pages);
    serve(answer);
}
