cmake_minimum_required(VERSION 3.22)
project(mer_sdk LANGUAGES NONE)
# The CPU path is Python and Numba, and needs nothing compiled. This file is for GPU kernels.
