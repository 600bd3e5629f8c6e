/* A runtime that names its clusters by strings in pages that it never touches. */
#include <rtscope.h>

RTS_RUNTIME("cold", "1", "cfa");

/* The kernel maps the pages around one that faults, so each name is far from all else. */
struct far_name {
    char before[1 << 21], text[8], after[1 << 21];
};

static const struct far_name constant = {.text = "const"};
static struct far_name variable = {.text = "data"};

int main(void)
{
    RTS_SCHED_HALT(constant.text, 0);
    RTS_SCHED_HALT(variable.text, 0);
    return 0;
}
