/* Finds the sampled process and thread that a local connection leads to. */
#pragma once

#include "sampler/capture/target.h"

typedef struct {
    FarEnd far_end;
    Process *process; /* NULL if none that is sampled has that end */
} Server;

/* For each new snapshot: notes the connections that its thread serves. */
void servers_note(Target *target, Thread *thread);

/* `inode` is that of a socket that the client has opened. */
Server servers_find(Target *target, const Thread *client, uint64_t inode);

/* Whether a thread of the server waits for the next request on it, and for nothing further on. */
bool servers_await_request(const Target *target, const Server *server);

typedef struct {
    Thread *thread; /* or NULL */
    int64_t after_ns;
    bool is_earlier; /* it was at work before the request can have been made */
} Choice;

/* The thread at work on a request made after `after_ns`; CHANGE_SHARED if there are others. */
Blocker servers_choose_thread(const Target *target, const Server *server, int64_t after_ns,
                              Choice *choice);

/* Its present wait leads on to another server, or does not. */
void servers_set_passing(Thread *thread, bool is_passing);
