/* A stand-in for libcuda, libamdhip64, cuSPARSE and rocSPARSE, with guarded buffers in host memory.
 */
#include <dlfcn.h>
#include <setjmp.h>
#include <signal.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <map>

#include "fibers.h"
#include "streams.h"

enum { OK, INVALID = 1, NO_MEMORY = 2, NO_DEVICE = 100, BAD_ADDRESS = 700, LAUNCH_FAILED = 719 };
enum { LAUNCH_TIMEOUT = 702, CYCLES_PER_READING = 1 << 14, ARCHITECTURE_OFFSET = 396 };
/* A buffer ends just before pages that fault. Its first and last page are filled up with NOISE. */
enum { NOISE = 0xa5, GUARD = 1 << 20, MULTIPROCESSORS = 2, L2_BYTES = 1 << 16 };

struct Allocation {
    char *pages, *data;
    size_t pages_bytes, bytes;
    uintptr_t context;
};
struct Kernel {
    void *module, *entry;
};

static std::map<uint64_t, Allocation> allocations;
static size_t capacity, used;
static int devices;
static bool has_pools;
/* For timing the host's own work: kernels do not run, and the pool gives no real memory. */
static bool does_nothing;
/* The calls that are slow on a real GPU. Those allocations are the ones outside the pool. */
enum { WAITS, DOWNLOADS, ALLOCATIONS, LOOK_UPS, KINDS_OF_CALL };
static int calls[KINDS_OF_CALL];
static size_t host_bytes;
/* A context is the number of its device, plus one. */
static thread_local uintptr_t context;
static int stream_status;
static int capability, driver_version;
static char device_name[256], architecture[256];
static long long cycles;
static sigjmp_buf on_fault;
static int fault;

[[noreturn]] static void abandon_launch(int status) {
    fault = status;
    siglongjmp(on_fault, 1);
}

/* A watchdog ends a kernel that has waited for a second. */
static long long read_clock() {
    if (cycles > 1000ll * CYCLE_KHZ)
        abandon_launch(LAUNCH_TIMEOUT);
    return cycles += CYCLES_PER_READING;
}

static bool inside(uint64_t address, size_t bytes) {
    auto found = allocations.upper_bound(address);
    return found != allocations.begin() &&
           (--found, address + bytes <= found->first + found->second.bytes);
}

static bool guards_are_intact() {
    auto is_noise = [](char byte) { return byte == (char)NOISE; };
    for (auto &[address, each] : allocations) {
        if (!std::all_of(each.pages, each.data, is_noise) ||
            !std::all_of(each.data + each.bytes, each.pages + each.pages_bytes, is_noise))
            return false;
    }
    return true;
}

static int run_grid(const Kernel &kernel, void *params) {
    static void (*call)(void *, void *), *entry, *block_of_params;
    call = (decltype(call))dlsym(kernel.module, "call");
    entry = kernel.entry, block_of_params = params;
    thread_body = [] { call(entry, block_of_params); };
    char **shared = (char **)dlsym(kernel.module, "shared_memory");
    /* Backwards, since no kernel may count on the order of its blocks. */
    for (machine.block.x = machine.grid_size.x; machine.block.x-- > 0;) {
        memset(shared[0], NOISE, shared[1] - shared[0]);
        if (!run_block(machine.block_size.x))
            return LAUNCH_FAILED;
    }
    return guards_are_intact() ? OK : BAD_ADDRESS;
}

static int launch(Kernel *kernel, unsigned blocks, unsigned threads, uintptr_t stream,
                  void *params) {
    if (!blocks || threads > MOST_THREADS || threads % wave_size)
        return INVALID;
    if (does_nothing)
        return OK;
    queue_work(stream);
    machine.grid_size.x = blocks, machine.block_size.x = threads;
    machine.cycles = read_clock, cycles = 0;
    struct sigaction action = {}, before;
    action.sa_handler = [](int) { abandon_launch(BAD_ADDRESS); };
    sigaction(SIGSEGV, &action, &before);
    int status = sigsetjmp(on_fault, 1) ? fault : run_grid(*kernel, params);
    sigaction(SIGSEGV, &before, nullptr);
    return status;
}

static int attribute(int *value, const std::map<int, int> &known, int number) {
    return known.count(number) ? (*value = known.at(number), OK) : INVALID;
}

#define BOTH(cuda, hip, ...)                                                                       \
    int cuda(__VA_ARGS__);                                                                         \
    int hip(__VA_ARGS__) __attribute__((alias(#cuda)));                                            \
    int cuda(__VA_ARGS__)

#include "spmv_peers.h"

extern "C" {

void configure(int wave, int count, size_t bytes, bool pools) {
    wave_size = wave, devices = count, capacity = bytes, has_pools = pools;
}

void do_nothing(bool given) {
    does_nothing = given;
}

int count_of_calls(int kind) {
    return calls[kind];
}

/* As after a kernel's fault on a real GPU, which lasts as long as the process. */
void fail_stream() {
    stream_status = BAD_ADDRESS;
}

void identify(const char *name, const char *gcn_name, int compute_capability, int version) {
    strcpy(device_name, name), strcpy(architecture, gcn_name);
    capability = compute_capability, driver_version = version;
}

/* By each thread of the last launch. They run one after another. */
double seconds_waited() {
    return cycles / (1e3 * CYCLE_KHZ) / machine.block_size.x;
}

int hipGetDeviceProperties(char *properties, int) {
    return strcpy(properties + ARCHITECTURE_OFFSET, architecture), OK;
}

size_t bytes_in_use() {
    return used;
}

size_t bytes_through_host() {
    return host_bytes;
}

const char *hipGetErrorName(int status) {
    if (status == LAUNCH_TIMEOUT)
        return "timeout";
    return status == BAD_ADDRESS ? "bad address" : status == LAUNCH_FAILED ? "divergence" : "error";
}

int cuGetErrorName(int status, const char **name) {
    return *name = hipGetErrorName(status), OK;
}

int cuDeviceGetAttribute(int *value, int number, int) {
    return attribute(value,
                     {{10, wave_size},
                      {16, MULTIPROCESSORS},
                      {38, L2_BYTES},
                      {115, has_pools},
                      {75, capability / 10},
                      {76, capability % 10}},
                     number);
}

int hipDeviceGetAttribute(int *value, int number, int) {
    return attribute(value,
                     {{87, wave_size},
                      {63, MULTIPROCESSORS},
                      {19, L2_BYTES},
                      {88, has_pools},
                      {10017, WALL_CLOCK_KHZ}},
                     number);
}

BOTH(cuLaunchKernel, hipModuleLaunchKernel, Kernel *kernel, unsigned blocks, unsigned, unsigned,
     unsigned threads, unsigned, unsigned, unsigned, uintptr_t stream, void **params,
     void **extra) {
    return extra ? INVALID : launch(kernel, blocks, threads, stream, params[0]);
}

static int allocate(uint64_t *address, size_t bytes) {
    if (bytes > capacity - used)
        return NO_MEMORY;
    size_t page = getpagesize(), whole = (bytes + page - 1) / page * page;
    char *pages =
        (char *)mmap(nullptr, whole + 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) +
        GUARD;
    mprotect(pages, whole, PROT_READ | PROT_WRITE);
    memset(pages, NOISE, whole);
    char *data = pages + (whole - bytes) / 16 * 16;
    allocations[ *address = (uint64_t)data] = {pages, data, whole, bytes, context};
    return used += bytes, OK;
}

BOTH(cuMemAlloc_v2, hipMalloc, uint64_t *address, size_t bytes) {
    return calls[ALLOCATIONS]++, allocate(address, bytes);
}

BOTH(cuMemAllocFromPoolAsync, hipMallocFromPoolAsync, uint64_t *address, size_t bytes, void *pool,
     void *) {
    if (does_nothing)
        return *address = 1 << 20, OK;
    return pool == &has_pools ? allocate(address, bytes) : INVALID;
}

BOTH(cuMemHostAlloc, hipHostMalloc, void **address, size_t bytes, unsigned) {
    return calls[ALLOCATIONS]++, *address = memset(malloc(bytes), NOISE, bytes), OK;
}

BOTH(cuMemFree_v2, hipFree, uint64_t address) {
    Allocation each = allocations.at(address);
    munmap(each.pages - GUARD, each.pages_bytes + 2 * GUARD);
    return allocations.erase(address), used -= each.bytes, OK;
}

BOTH(cuMemFreeAsync, hipFreeAsync, uint64_t address, void *) {
    return does_nothing ? OK : cuMemFree_v2(address);
}

BOTH(cuModuleLoadData, hipModuleLoadData, void **module, const char *image) {
    /* The image is its size, then a shared library. */
    char path[] = "/tmp/spbench-module-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "wb");
    fwrite(image + 8, 1, *(const uint64_t *)image, file);
    fclose(file);
    *module = dlopen(path, RTLD_NOW);
    unlink(path);
    return *module ? (*(Machine **)dlsym(*module, "machine") = &machine, OK) : INVALID;
}

BOTH(cuModuleGetFunction, hipModuleGetFunction, Kernel **kernel, void *module, const char *name) {
    calls[LOOK_UPS]++;
    *kernel = new Kernel{module, dlsym(module, name)};
    return (*kernel)->entry ? OK : INVALID;
}

/* clang-format off */
BOTH(cuInit, hipInit, unsigned) { return devices ? OK : NO_DEVICE; }
BOTH(cuDriverGetVersion, hipDriverGetVersion, int *version) { return *version = driver_version, OK; }
BOTH(cuDeviceGetCount, hipGetDeviceCount, int *count) { return *count = devices, OK; }
BOTH(cuDeviceGet, hipDeviceGet, int *device, int number) { return *device = number, OK; }
BOTH(cuDeviceGetName, hipDeviceGetName, char *name, int, int) { return strcpy(name, device_name), OK; }
BOTH(cuDevicePrimaryCtxRetain, hipDevicePrimaryCtxRetain, uintptr_t *made, int device) { return *made = device + 1, OK; }
BOTH(cuCtxSetCurrent, hipCtxSetCurrent, uintptr_t given) { return context = given, OK; }
BOTH(cuCtxGetCurrent, hipCtxGetCurrent, uintptr_t *current) { return *current = context, OK; }
BOTH(cuCtxSynchronize, hipDeviceSynchronize, void) { return calls[WAITS]++, finish_all_streams(), OK; }
BOTH(cuStreamCreate, hipStreamCreateWithFlags, uintptr_t *stream, unsigned) { return *stream = OUR_STREAM, OK; }
BOTH(cuStreamSynchronize, hipStreamSynchronize, uintptr_t stream) { return calls[WAITS]++, finish_stream(stream), stream_status; }
BOTH(cuMemPoolCreate, hipMemPoolCreate, void **pool, const void *) { return *pool = &has_pools, has_pools ? OK : INVALID; }
BOTH(cuMemPoolSetAttribute, hipMemPoolSetAttribute, void *, int, void *) { return OK; }
BOTH(cuEventCreate, hipEventCreateWithFlags, void **, unsigned) { return OK; }
BOTH(cuEventRecord, hipEventRecord, void *, void *) { return OK; }
/* Not a measurement: the tests need only a number. */
BOTH(cuEventElapsedTime, hipEventElapsedTime, float *time, void *, void *) { return *time = 1, OK; }
int rocsparse_create_handle(void **) { return OK; }
int rocsparse_set_stream(void *, void *) { return OK; }
int rocsparse_get_version(void *, int *version) { return *version = 300100, OK; }
/* clang-format on */

BOTH(cuMemGetInfo_v2, hipMemGetInfo, size_t *left, size_t *all) {
    return *left = capacity - used, *all = capacity, OK;
}

BOTH(cuMemcpyHtoD_v2, hipMemcpyHtoD, uint64_t to, void *from, size_t bytes) {
    host_bytes += bytes;
    return inside(to, bytes) ? (memcpy((void *)to, from, bytes), OK) : BAD_ADDRESS;
}

BOTH(cuMemcpyDtoH_v2, hipMemcpyDtoH, void *to, uint64_t from, size_t bytes) {
    host_bytes += bytes, calls[DOWNLOADS]++;
    return inside(from, bytes) ? (memcpy(to, (void *)from, bytes), OK) : BAD_ADDRESS;
}

BOTH(cuMemcpyDtoDAsync_v2, hipMemcpyDtoDAsync, uint64_t to, uint64_t from, size_t bytes,
     uintptr_t stream) {
    if (!inside(to, bytes) || !inside(from, bytes))
        return BAD_ADDRESS;
    queue_work(stream);
    return memcpy((void *)to, (void *)from, bytes), OK;
}

BOTH(cuPointerGetAttribute, hipPointerGetAttribute, int *device, int attribute, uint64_t address) {
    if (attribute != 9 || !inside(address, 1))
        return INVALID;
    return *device = std::prev(allocations.upper_bound(address))->second.context - 1, OK;
}

BOTH(cuMemsetD8Async, hipMemsetD8Async, uint64_t to, uint8_t byte, size_t bytes, void *) {
    return inside(to, bytes) ? (memset((void *)to, byte, bytes), OK) : BAD_ADDRESS;
}

int rocsparse_coo2csr(void *, const int *rows, int nnz, int m, int *row_ptr, int base) {
    for (int row = 0; row <= m; row++)
        row_ptr[row] = std::lower_bound(rows, rows + nnz, row + base) - rows + base;
    return OK;
}

int rocsparse_csr2coo(void *, const int *row_ptr, int nnz, int m, int *rows, int base) {
    for (int k = 0; k < nnz; k++)
        rows[k] = std::upper_bound(row_ptr, row_ptr + m, k + base) - row_ptr - 1 + base;
    return OK;
}
}
