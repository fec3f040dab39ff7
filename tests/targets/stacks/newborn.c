/* Starts threads that do nothing, so most of their lives pass before their first instruction. */
#include <pthread.h>

static void *nothing(void *unused)
{
    return unused;
}

int main(void)
{
    enum {
        THREADS = 3000
    };
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, nothing, NULL) || pthread_join(thread, NULL))
            return 1;
    }
}
