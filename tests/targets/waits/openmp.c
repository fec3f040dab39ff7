/* Of four threads, one stays in a critical section, one waits for it, one waits for a lock, and
 * one is at the barrier. */
#include "tests/targets/waits/waiter.h"

#include <omp.h>

/* It is linted without -fopenmp. */
#pragma GCC diagnostic ignored "-Wunknown-pragmas"

int main(void)
{
    static atomic_int steps;
    static omp_lock_t lock;
    omp_init_lock(&lock);
    omp_set_lock(&lock);
#pragma omp parallel num_threads(4)
    {
        static const char *const names[] = {"openmp", "critical", "lock", "barrier"};
        int number = omp_get_thread_num();
        prctl(PR_SET_NAME, names[number]);
        await_count(&steps, number > 0);
        if (number < 2) {
#pragma omp critical /* line: critical */
            {
                steps++;
                serve(NULL);
            }
        } else if (number == 2) {
            omp_set_lock(&lock); /* line: lock */
        }
#pragma omp barrier /* line: barrier */
        steps++;
    }
}
