/* Compares a vendor's declaration with ours, as far as a call can tell them apart. */
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <string>
#include <type_traits>

/* A float's size, or an integer's; an address counts as an integer, and tells what it points to
 * unless that is opaque. */
template <class T> std::string shape() {
    using Target = std::remove_cv_t<std::remove_pointer_t<T>>;
    std::string own = (std::is_floating_point_v<T> ? "f" : "i") + std::to_string(sizeof(T));
    if constexpr (std::is_pointer_v<T> && std::is_scalar_v<Target>)
        return own + ">" + (std::is_floating_point_v<Target> ? "f" : "i") +
               std::to_string(sizeof(Target));
    return own;
}

/* We hold device addresses as integers, whatever the vendor says that they point to. */
template <class Theirs, class Ours> bool same() {
    if (std::is_same_v<Ours, uint64_t> && std::is_pointer_v<Theirs>)
        return true;
    return shape<Theirs>() == shape<Ours>();
}

template <class R, class... Theirs, class S, class... Ours>
bool agree(R (*)(Theirs...), S (*)(Ours...)) {
    if constexpr (sizeof...(Theirs) == sizeof...(Ours))
        return same<R, S>() && (same<Theirs, Ours>() && ...);
    return false;
}

#define CHECK_SIGNATURE(name, ...)                                                                 \
    if (!agree((decltype(&name))nullptr, (std::add_pointer_t<__VA_ARGS__>)nullptr))                \
    puts(#name)
#define CHECK_CONSTANT(name, value)                                                                \
    if ((intptr_t)(name) != (value))                                                               \
    puts(#name)
