/* Making threads and conditions that behave alike under every C library. */
#ifndef TB_UTIL_THREADS_H
#define TB_UTIL_THREADS_H

#include <pthread.h>

/* musl gives a thread 128 KiB, which is too little for a job that was tried on a main thread. */
enum { TB_LEAST_STACK_SIZE = 2 << 20 };

/* As pthread_create(), but it returns a negated errno value. */
static inline int tb_thread_create(pthread_t *thread, void *(*body)(void *), void *argument)
{
    pthread_attr_t attributes;
    size_t size = 0;
    int code = pthread_attr_init(&attributes);

    if (code != 0)
        return -code;

    code = pthread_attr_getstacksize(&attributes, &size);
    if (code == 0 && size < TB_LEAST_STACK_SIZE)
        code = pthread_attr_setstacksize(&attributes, TB_LEAST_STACK_SIZE);
    if (code == 0)
        code = pthread_create(thread, &attributes, body, argument);
    (void)pthread_attr_destroy(&attributes);
    return -code;
}

/*
 * Makes a condition whose timed waits are on CLOCK_MONOTONIC, so that setting the date does not
 * affect them. On Linux none of these calls allocates or fails.
 */
static inline void tb_condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;

    (void)pthread_condattr_init(&attributes);
    (void)pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    (void)pthread_cond_init(condition, &attributes);
    (void)pthread_condattr_destroy(&attributes);
}

#endif
