/* The arithmetic of sizing: from a capacity and a rate to a layer, and from a layer's fill back. */
#ifndef PGBLOOM_BLOOMFILTER_SHAPE_H
#define PGBLOOM_BLOOMFILTER_SHAPE_H

#include "bloomfilter/layer.h"

#define DEFAULT_FPP 0.01
#define DEFAULT_CAPACITY 100000
/* Below this, equal 64-bit hashes would add noticeably to the rate of a large filter. */
#define MIN_FPP 1e-9
#define MAX_FPP 0.5

/*
 * An empty layer that takes `capacity` keys, and whose rate is below `fpp` when it is full. A
 * grown layer may spend more bits to get the faster layout. If the layer would not fit any value,
 * `bits` is PG_UINT32_MAX.
 */
extern LayerHeader shape_layer(double capacity, double fpp, bool grown);

/* How many distinct keys it takes to set this many of the layer's bits. */
extern double shape_keys(const LayerHeader *head, uint32 set);

/* The rate that the layer is expected to have at its limit. */
extern double shape_full_rate(const LayerHeader *head);

#endif
