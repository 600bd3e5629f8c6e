#include <jansson.h>
#include <string.h>

#include "model/json.h"
#include "model/metrics.h"
#include "util/memory.h"
#include "util/units.h"

static json_t *from_figure(figure value)
{
    return value <= INT64_MAX ? json_integer((json_int_t)value) : json_null();
}

static json_t *from_metric(const struct metric *metric, const void *record)
{
    if (!metric->derive)
        return from_figure(metric__figure(metric, record));
    double value = metric->derive(record);
    if (!(value < (double)INT64_MAX))
        return json_null();
    return metric->unit == UNIT_RATIO ? json_real(value) : json_integer((json_int_t)value);
}

static void put(json_t *object, const char *path, json_t *value)
{
    for (const char *dot; (dot = strchr(path, '.')); path = dot + 1) {
        size_t length = (size_t)(dot - path);
        if (!json_object_getn(object, path, length))
            json_object_setn_new(object, path, length, json_object());
        object = json_object_getn(object, path, length);
    }
    json_object_set_new(object, path, value);
}

static json_t *with_table(json_t *object, const struct table *table, const void *record)
{
    TABLE_EACH (metric, table)
        put(memory__check(object), metric->name, from_metric(metric, record));
    return object;
}

static json_t *text_or_null(const char *text)
{
    return *text ? json_string(text) : json_null();
}

/* NOLINTNEXTLINE(misc-no-recursion): once, into the inner list */
static void put_lists(json_t *object, const struct list *lists, const void *owner)
{
    for (const struct list *list = lists; list && list->name; list++) {
        json_t *array = json_array();
        for (size_t i = 0; i < list__count(list, owner); i++) {
            const char *item = list__item(list, owner, i);
            json_t *record = json_object();
            for (size_t label = 0; list->labels[label]; label++)
                put(record, list->labels[label], json_string(item + label * LABEL_SIZE));
            put_lists(with_table(record, &list->table, item), list->inner, item);
            json_array_append_new(array, record);
        }
        put(object, list->name, array);
    }
}

static json_t *from_process(const struct process *process)
{
    json_t *object = json_pack(
        "{s:o, s:s, s:{s:s, s:o, s:o, s:o}, s:b, s:b}", "pid", from_figure(process->pid), "command",
        process->command, "runtime", "name", process->runtime.name, "version",
        text_or_null(process->runtime.version), "variant", text_or_null(process->runtime.variant),
        "report", text_or_null(process->runtime.report), "complete", process->complete, "saw_start",
        process->saw_start);
    put(object, "cgroup", text_or_null(process->cgroup));
    put(object, "container", text_or_null(process->container));
    if (is_known(process->figures.members.running))
        with_table(object, &member_metrics, &process->figures);
    put_lists(with_table(object, &process_metrics, &process->figures), process_lists, process);

    json_t *list = json_array();
    for (size_t i = 0; i < process->histogram.bar_count; i++) {
        const struct bar *bar = &process->histogram.bars[i];
        json_array_append_new(
            list, json_pack("{s:o, s:o, s:o}", "from_ns", from_figure(bar->from_ns), "below_ns",
                            from_figure(bar__end(bar)), "count", from_figure(bar->count)));
    }
    put(object, "gc.pause_histogram", list);
    return object;
}

struct rows {
    FILE *out;
    const char *separator;
    const char *line_break;
    uint64_t columns; /* a bit for each that some record has */
};

static bool has_column(const struct rows *rows, const struct metric *metric)
{
    return rows->columns >> (metric - collection_metrics.rows) & 1;
}

static void note_columns(const struct collection *collection, void *context)
{
    struct rows *rows = context;
    TABLE_EACH (metric, &collection_metrics)
        rows->columns |= (uint64_t)is_known(metric__figure(metric, collection))
                         << (metric - collection_metrics.rows);
}

/* A row holds only whole numbers, and a tree for each would triple the time of a long record. */
static void write_row(const struct collection *collection, void *context)
{
    struct rows *rows = context;
    char text[sizeof(struct collection) / sizeof(figure) * sizeof(struct word)] = "";
    char *end = text;
    TABLE_EACH (metric, &collection_metrics) {
        figure value = metric__figure(metric, collection);
        if (has_column(rows, metric))
            end = stpcpy(stpcpy(end, end == text ? "" : ","),
                         value <= INT64_MAX ? units__plain(value).text : "null");
    }
    fprintf(rows->out, "%s%s[%s]", rows->separator, rows->line_break, text);
    rows->separator = ",";
}

/* The members of an object, without its braces. */
static void write_members(FILE *out, json_t *object, size_t style)
{
    char *text = memory__check(json_dumps(object, style | JSON_EMBED | JSON_REAL_PRECISION(9)));
    size_t length = strlen(text);
    fwrite(text, 1, length - (text[length - 1] == '\n'), out);
    free(text);
    json_decref(object);
}

static void write_collections(FILE *out, const struct collections *collections, const char *indent)
{
    struct rows rows = {out, "", indent, 0};
    collections__each(collections, note_columns, &rows);
    json_t *columns = json_array();
    TABLE_EACH (metric, &collection_metrics)
        if (has_column(&rows, metric))
            json_array_append_new(columns, json_string(metric->name));
    fprintf(out, ",%s\"collections\": {", indent);
    write_members(out, json_pack("{s:o}", "columns", columns), JSON_COMPACT);
    fputs(", \"rows\": [", out);
    collections__each(collections, write_row, &rows);
    fputs("]}", out);
}

/* One at a time, so that memory does not grow with the processes or their collections. */
static void write_processes(FILE *out, const char *key, const struct process *processes,
                            size_t count, size_t style)
{
    const char *indent = style == JSON_COMPACT ? "" : "\n  ";
    fprintf(out, ",%s\"%s\": [", indent, key);
    for (size_t i = 0; i < count; i++) {
        fputs(i ? ", {" : "{", out);
        write_members(out, from_process(&processes[i]), style);
        if (processes[i].collections)
            write_collections(out, processes[i].collections, indent);
        fprintf(out, "%.1s}", indent);
    }
    fputc(']', out);
}

void json__write(FILE *out, const struct snapshot *snapshot, bool compact)
{
    size_t style = compact ? JSON_COMPACT : JSON_INDENT(2);
    json_t *head =
        with_table(json_pack("{s:i}", "schema", SNAPSHOT_SCHEMA), &snapshot_metrics, snapshot);
    fputc('{', out);
    write_members(out, snapshot->is_of_host ? with_table(head, &host_metrics, snapshot) : head,
                  style);
    write_processes(out, "processes", snapshot->processes, snapshot->process_count, style);
    if (snapshot->is_of_host)
        write_processes(out, "groups", snapshot->groups, snapshot->group_count, style);
    fputs("}\n", out);
}
