/* The perf counters of --counters. They belong to CPUs, so the collector has only one set. */
#pragma once

#include "model/snapshot.h"
#include "runtimes/plan.h"

struct bpf_object;

/* Adds a counter, by the name that perf(1) gives it. */
bool perf__ask_for(const char *name, struct error *error);

/* Readies the object before it is loaded, and gives how many counters there are. */
uint32_t perf__prepare(struct bpf_object *object);
/* Opens them and hands them to the loaded object. It says which the host lacks. */
void perf__install(struct bpf_object *object);
/* Brings the tallies up to date with the threads that are running now. */
void perf__settle(void);

/* After the process's times have been set. */
void perf__to_process(const struct tally *tally, const struct plan *plan, struct process *process);
