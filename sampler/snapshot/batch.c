#include "sampler/snapshot/batch.h"

static void observation_clear(void *observation)
{
    g_clear_pointer(&((Observation *)observation)->snapshot, snapshot_free);
}

static void notice_clear(void *notice)
{
    g_free((char *)((Notice *)notice)->name);
}

static void process_news_clear(void *news)
{
    g_free(((ProcessNews *)news)->label);
}

static void label_news_clear(void *news)
{
    g_free(((LabelNews *)news)->label);
}

Batch *batch_new(void)
{
    enum {
        EMPTY_SIZE = 1024
    };
    Batch *batch = g_new0(Batch, 1);
    batch->processes = g_array_new(false, false, sizeof(ProcessNews));
    g_array_set_clear_func(batch->processes, process_news_clear);
    batch->labels = g_array_new(false, false, sizeof(LabelNews));
    g_array_set_clear_func(batch->labels, label_news_clear);
    batch->threads = g_array_new(false, false, sizeof(ThreadNews));
    batch->observations = g_array_new(false, false, sizeof(Observation));
    g_array_set_clear_func(batch->observations, observation_clear);
    batch->usages = g_array_new(false, false, sizeof(Usage));
    batch->stops_us = g_array_new(false, false, sizeof(uint32_t));
    batch->notices = g_array_new(false, false, sizeof(Notice));
    g_array_set_clear_func(batch->notices, notice_clear);
    batch->size = EMPTY_SIZE;
    return batch;
}

void batch_free(Batch *batch)
{
    g_array_unref(batch->processes);
    g_array_unref(batch->labels);
    g_array_unref(batch->threads);
    g_array_unref(batch->observations);
    g_array_unref(batch->usages);
    g_array_unref(batch->stops_us);
    g_array_unref(batch->notices);
    g_free(batch);
}

void batch_observe(Batch *batch, const Observation *observation)
{
    g_array_append_vals(batch->observations, observation, 1);
    batch->size += sizeof *observation;
    if (observation->snapshot)
        batch->size += snapshot_size(observation->snapshot);
}

void batch_notice(Batch *batch, Notice notice)
{
    notice.name = g_strdup(notice.name);
    g_array_append_val(batch->notices, notice);
}
