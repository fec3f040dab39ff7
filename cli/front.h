/* The process that the user starts is only a front, which stands in the job and relays its signals.
 *
 * A thread in the remainder of a call needs its tracer to live until that ends: see remainder.h.
 * So the sampler is the front's child, in a group of its own, where a SIGKILL for the front's pid
 * or group misses it. A launched command is the sampler's child, as Yama requires, and stays in the
 * front's group, with its terminal. */
#pragma once

#include "sampler/linux/launch.h"

typedef struct {
    int number; /* 0: the front is running again after front_stop() */
    int sender;
    int code;
    union sigval value;
} FrontSignal;

/* Gives a copy of the arguments, since the other processes put their titles in their place. */
char **front_copy_arguments(char **arguments);

/* Returns in the sampler only, with signals blocked. Must come before any thread is started. */
bool front_split(bool is_launch, Inheritance *inheritance, GError **error);

/* Comes after the launch. */
void front_leave_job(bool reads_terminal);

/* The pid that the user knows; ours if there is no front. */
int front_pid(void);

/* A FrontSignal can be read from it for each signal to the front. It ends when the front does. */
int front_fd(void);

/* The signals that were sent to the whole group, and so to the command too, since the last call. */
typedef struct {
    unsigned of[NSIG];
} SignalCounts;
SignalCounts front_take_group_signals(void);

/* The command has made a group of its own, as timeout does. In the front's place it would have led
 * the job's already, and so have kept its signals and its terminal. */
bool front_was_left_by(int command);

/* To such a command, if the job has it and is no pipeline. */
bool front_pass_terminal(int command);

/* Has the front stop, or die, of that signal; or exit. */
void front_stop(int number);
void front_die(int number);
void front_exit(int status);

bool front_is_stopped(void);
bool front_is_in_foreground(void);

/* Lets go of the descriptors that we inherited, so that nobody waits for us to close them. */
void front_release_streams(void);
