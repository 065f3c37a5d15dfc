/* Streams. Kernels run at once. A test's copy is held back until someone waits for its stream or
 * queues work there, which is as late as a GPU may run it. */
#pragma once

#include <cstdint>
#include <cstring>
#include <map>
#include <set>
#include <vector>

enum { OUR_STREAM = 0x5000 };

struct LateCopy {
    void *to;
    std::vector<char> bytes;
};

static std::map<uintptr_t, std::vector<LateCopy>> late_copies;
/* The streams on which work was queued since the last wait for them. */
static std::set<uintptr_t> unfinished_streams;

static void finish_stream(uintptr_t stream) {
    for (const LateCopy &copy : late_copies[stream])
        memcpy(copy.to, copy.bytes.data(), copy.bytes.size());
    late_copies[stream].clear();
    unfinished_streams.erase(stream);
}

static void queue_work(uintptr_t stream) {
    finish_stream(stream);
    unfinished_streams.insert(stream);
}

static void finish_all_streams() {
    for (const auto &[stream, copies] : late_copies)
        finish_stream(stream);
}

extern "C" void copy_late(uintptr_t stream, void *to, const char *from, size_t bytes) {
    late_copies[stream].push_back({to, {from, from + bytes}});
}

extern "C" int has_unfinished_work() {
    return !unfinished_streams.empty();
}

extern "C" int has_work_on(uintptr_t stream) {
    return unfinished_streams.count(stream);
}
