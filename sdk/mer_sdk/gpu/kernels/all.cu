// Every kernel, as one module. The launchers in ../layers.py and ../flow.py give the shapes.

#include "attention.cuh"
#include "dsc.cuh"
#include "embedding.cuh"
#include "head.cuh"
#include "layer_norm.cuh"
#include "linear.cuh"
#include "pyramid.cuh"
#include "standardise.cuh"
#include "strain.cuh"
#include "tvl1.cuh"
