// The product's kernels, compiled for the CPU and looked up by name.

#include <map>
#include <utility>

#include "language.h"

// After language.h, which it needs.
#include "all.cu"

namespace {

template <class... Parameters, size_t... I>
std::function<void()> with_arguments(void (*kernel)(Parameters...), void** arguments,
                                     std::index_sequence<I...>) {
    return [kernel, ... values = *static_cast<Parameters*>(arguments[I])] { kernel(values...); };
}

template <class... Parameters>
Kernel callable(void (*kernel)(Parameters...)) {
    return {[=](void** arguments) {
        return with_arguments(kernel, arguments, std::index_sequence_for<Parameters...>());
    }};
}

}  // namespace

const Kernel* find_kernel(const std::string& name) {
#define NAMED(kernel) {#kernel, callable(kernel)}
    static const std::map<std::string, Kernel> kernels = {
        NAMED(attention), NAMED(blur_and_strain), NAMED(cell_means), NAMED(dsc),
        NAMED(embedding), NAMED(enlarge),         NAMED(head),       NAMED(interleave),
        NAMED(iterate),   NAMED(layer_norms),     NAMED(linear),     NAMED(linearise),
        NAMED(shrink),    NAMED(standardise),
    };
    const auto found = kernels.find(name);
    return found == kernels.end() ? nullptr : &found->second;
}
