/* Catches every signal that it can, and answers with their numbers. Asked "forget", it starts anew.
 */
#include "tests/targets/target.h"

#include <signal.h>

static int caught[1024];
static atomic_int count;

static void note(int number)
{
    caught[count++ % 1024] = number;
}

static void answer(const char *question)
{
    printf("[");
    for (int i = 0; i < count; i++)
        printf("%s%d", i ? ", " : "", caught[i]);
    printf("]");
    if (*question == 'f')
        count = 0;
}

int main(void)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, note);
    serve(answer);
}
