/* The words for what the sampler has noticed. */
#pragma once

#include "profile/catalog.h"
#include "profile/notice.h"

void notices_add_note(Catalog *catalog, const Notice *notice);
