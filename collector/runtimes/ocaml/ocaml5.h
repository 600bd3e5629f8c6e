/* What the sites and the gauges of OCaml 5 share. */
#pragma once

#include "runtimes/ocaml/runtime.h"

/* The runtime's record of the latest request to stop the world. */
struct stw_request {
    struct operand domain_count;
    struct operand domains; /* the address of an array of pointers to their states */
};

void ocaml5__plan_gauges(struct ocaml *ocaml, const struct stw_request *request);
