#include "sampler/snapshot/descriptor.h"

GArray *descriptors_new(void)
{
    GArray *descriptors = g_array_new(false, false, sizeof(Descriptor));
    g_array_set_clear_func(descriptors, (GDestroyNotify)descriptor_clear);
    return descriptors;
}

void descriptor_clear(Descriptor *descriptor)
{
    g_clear_pointer(&descriptor->path, g_free);
}
