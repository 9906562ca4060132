/* A stand-in for libnvidia-ml.so.1 and libcuda.so.1, for hosts that have no GPU.
 *
 * It answers from stand-in.state, beside the library: lines of "key value", of which the last with
 * a key counts. "N.key" is about GPU N. "N.error" fails every query of that GPU with that code, and
 * "N.<function>" only that function. It runs no PTX: it works out the kernel's answer on the CPU.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { INVALID_ARGUMENT = 2, NOT_SUPPORTED = 3, NOT_FOUND = 6, INSUFFICIENT_SIZE = 7 };
enum { NOT_LOADED = 9, HOST = -1 };
enum { NVLINK_COUNT_FIELD = 91, NVLINK_STATE_FIELD = 165, RECOVERY_ACTION_FIELD = 230 };

static char state[1 << 16] = "\n";

static int load(void) {
    Dl_info self;
    char path[4096];
    if (!dladdr(state, &self)) return 0;
    const char *slash = strrchr(self.dli_fname, '/');
    int length = slash ? (int)(slash - self.dli_fname) + 1 : 0;
    snprintf(path, sizeof path, "%.*sstand-in.state", length, self.dli_fname);
    FILE *file = fopen(path, "r");
    if (!file) return 0;
    state[1 + fread(state + 1, 1, sizeof state - 2, file)] = 0;
    fclose(file);
    return 1;
}

static const char *find(int gpu, const char *key) {
    char needle[128];
    const char *value = "";
    if (gpu == HOST) snprintf(needle, sizeof needle, "\n%s ", key);
    else snprintf(needle, sizeof needle, "\n%d.%s ", gpu, key);
    for (const char *at = state; (at = strstr(at, needle)); at++) value = at + strlen(needle);
    return value;
}

static long long number(int gpu, const char *key) { return atoll(find(gpu, key)); }

static int text(int gpu, const char *key, char *out, unsigned size) {
    const char *value = find(gpu, key);
    snprintf(out, size, "%.*s", (int)strcspn(value, "\n"), value);
    return 0;
}

static int refusal(int gpu, const char *function) {
    return number(gpu, "error") ? number(gpu, "error") : number(gpu, function);
}

/* A handle's low byte is the GPU's index plus one, and the next a MIG instance's slot plus one. */
#define QUERY(handle)                         \
    int gpu = ((intptr_t)handle & 0xff) - 1;  \
    if (refusal(gpu, __func__)) return refusal(gpu, __func__)

int nvmlInitWithFlags(unsigned flags) {
    for (;;) {
        if (!load()) return NOT_LOADED;
        if (number(HOST, "crash")) abort();
        if (!number(HOST, "hang")) break;
        usleep(50000);
    }
    usleep(number(HOST, "start_ms") * 1000); /* as without persistence mode */
    return number(HOST, "init");
}

int nvmlShutdown(void) { return 0; }
int nvmlSystemGetDriverVersion(char *out, unsigned size) { return text(HOST, "driver", out, size); }
int nvmlSystemGetCudaDriverVersion(int *out) { *out = number(HOST, "cuda"); return 0; }
int nvmlDeviceGetCount_v2(unsigned *out) { *out = number(HOST, "count"); return 0; }

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **handle) {
    if (index >= number(HOST, "count")) return INVALID_ARGUMENT;
    *handle = (void *)(intptr_t)(index + 1);
    return refusal(index, __func__);
}

struct pci { char legacy[16]; unsigned domain, bus, device, id, subsystem; char address[32]; };

int nvmlDeviceGetPciInfo_v3(void *handle, struct pci *out) {
    QUERY(handle);
    return text(gpu, "address", out->address, sizeof out->address);
}

int nvmlDeviceGetUUID(void *handle, char *out, unsigned size) {
    QUERY(handle);
    char key[32] = "uuid";
    int slot = (int)((intptr_t)handle >> 8) - 1;
    if (slot >= 0) snprintf(key, sizeof key, "mig_uuid_%d", slot);
    return text(gpu, key, out, size);
}

int nvmlDeviceGetName(void *handle, char *out, unsigned size) {
    QUERY(handle);
    return text(gpu, "name", out, size);
}

int nvmlDeviceGetSerial(void *handle, char *out, unsigned size) {
    QUERY(handle);
    return text(gpu, "serial", out, size);
}

int nvmlDeviceGetVbiosVersion(void *handle, char *out, unsigned size) {
    QUERY(handle);
    return text(gpu, "vbios", out, size);
}

int nvmlDeviceGetPersistenceMode(void *handle, unsigned *out) {
    QUERY(handle);
    *out = number(gpu, "persistence");
    return 0;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(void *handle, unsigned long long *out) {
    QUERY(handle);
    *out = number(gpu, "clocks");
    return 0;
}

int nvmlDeviceGetVirtualizationMode(void *handle, unsigned *out) {
    QUERY(handle);
    *out = number(gpu, "virtualization");
    return 0;
}

struct expiry { uint32_t year; uint16_t month, day, hour, minute, second; uint8_t status; };
struct feature { unsigned code, state; char info[128], name[128]; unsigned on; struct expiry ends; };
struct features { int supported; unsigned count; struct feature each[3]; };

int nvmlDeviceGetGridLicensableFeatures_v4(void *handle, struct features *out) {
    QUERY(handle);
    out->supported = out->count = out->each[0].on = 1;
    out->each[0].state = number(gpu, "licensed");
    return 0;
}

int nvmlDeviceGetMemoryInfo(void *handle, unsigned long long total_free_used[3]) {
    QUERY(handle);
    total_free_used[0] = total_free_used[1] = number(gpu, "memory") << 20;
    return 0;
}

struct memory { unsigned version; unsigned long long total, reserved, free, used; };

int nvmlDeviceGetMemoryInfo_v2(void *handle, struct memory *out) {
    QUERY(handle);
    out->total = number(gpu, "memory") << 20;
    out->used = number(gpu, "used") << 20;
    return 0;
}

int nvmlDeviceGetArchitecture(void *handle, unsigned *out) {
    QUERY(handle);
    *out = number(gpu, "architecture");
    return 0;
}

int nvmlDeviceGetCudaComputeCapability(void *handle, int *major, int *minor) {
    QUERY(handle);
    *major = number(gpu, "capability") / 10;
    *minor = number(gpu, "capability") % 10;
    return 0;
}

int nvmlDeviceGetMigMode(void *handle, unsigned *current, unsigned *pending) {
    QUERY(handle);
    *current = *pending = number(gpu, "mig") >= 0;
    return 0;
}

int nvmlDeviceGetMaxMigDeviceCount(void *handle, unsigned *out) { *out = 7; return 0; }

int nvmlDeviceGetMigDeviceHandleByIndex(void *handle, unsigned index, void **out) {
    QUERY(handle);
    *out = (void *)((intptr_t)handle | (index + 1) << 8);
    return index < number(gpu, "mig") ? 0 : NOT_FOUND;
}

int nvmlDeviceGetComputeRunningProcesses_v3(void *handle, unsigned *count, void *processes) {
    QUERY(handle);
    *count = number(gpu, "jobs");
    return *count && !processes ? INSUFFICIENT_SIZE : 0;
}

int nvmlDeviceGetComputeRunningProcesses_v2(void *handle, unsigned *count, void *processes) {
    QUERY(handle);
    *count = number(gpu, "jobs");
    return *count && !processes ? INSUFFICIENT_SIZE : 0;
}

int nvmlDeviceGetTotalEccErrors(void *handle, int type, int counter, unsigned long long *out) {
    QUERY(handle);
    *out = type == 1 && counter == 0 ? number(gpu, "uncorrectable") : number(gpu, "other_errors");
    return 0;
}

int nvmlDeviceGetRemappedRows(void *handle, unsigned *correctable, unsigned *uncorrectable,
                              unsigned *pending, unsigned *failed) {
    QUERY(handle);
    *correctable = *uncorrectable = number(gpu, "remapped");
    *pending = number(gpu, "remap_pending");
    *failed = number(gpu, "remap_failed");
    return 0;
}

int nvmlDeviceGetInforomConfigurationChecksum(void *handle, unsigned *out) {
    QUERY(handle);
    return 0;
}

/* "N.nvlinks_down" and "N.nvlinks_asleep" are masks of links. MIG mode turns every link off. */
static int nvlink_state(int gpu, unsigned link) {
    if (number(gpu, "mig") >= 0 || number(gpu, "nvlinks_down") >> link & 1) return 0;
    return number(gpu, "nvlinks_asleep") >> link & 1 ? 2 : 1;
}

int nvmlDeviceGetNvLinkState(void *handle, unsigned link, unsigned *out) {
    QUERY(handle);
    *out = nvlink_state(gpu, link) != 0;
    return link < number(gpu, "nvlinks") ? 0 : NOT_SUPPORTED;
}

struct field { uint32_t id, scope; int64_t time, latency; unsigned type, code; uint64_t value; };

/* "N.old_fields" leaves out the fields that came with drivers 525 and 570. */
int nvmlDeviceGetFieldValues(void *handle, int count, struct field *fields) {
    QUERY(handle);
    for (struct field *field = fields; field < fields + count; field++) {
        field->code = 0;
        if (field->id == NVLINK_COUNT_FIELD) field->value = number(gpu, "nvlinks");
        else if (number(gpu, "old_fields")) field->code = NOT_SUPPORTED;
        else if (field->id == NVLINK_STATE_FIELD) field->value = nvlink_state(gpu, field->scope);
        else if (field->id == RECOVERY_ACTION_FIELD) field->value = number(gpu, "recovery");
        else field->code = NOT_SUPPORTED;
    }
    return 0;
}

struct fabric {
    unsigned version;
    uint8_t cluster[16];
    unsigned status, clique;
    uint8_t state;
    unsigned mask;
    uint8_t summary;
};

int nvmlDeviceGetGpuFabricInfoV(void *handle, struct fabric *out) {
    QUERY(handle);
    out->state = number(gpu, "fabric_state");
    out->status = number(gpu, "fabric_status");
    out->mask = number(gpu, "fabric_mask");
    if (out->version >> 24 >= 3) out->summary = number(gpu, "fabric_summary");
    return 0;
}

/* The CUDA driver library. "N.cuda_error" fails the launch, and "N.wrong" spoils one value. */

static int current;

int cuInit(unsigned flags) {
    if (!load()) return 100;
    usleep(number(HOST, "start_ms") * 1000);
    return number(HOST, "cuInit");
}

/* Unless told which GPU to show, CUDA shows one MIG instance, if there is any, and nothing else. */
static int is_visible(int gpu) {
    char uuid[96];
    const char *chosen = getenv("CUDA_VISIBLE_DEVICES");
    text(gpu, "uuid", uuid, sizeof uuid);
    if (chosen) return !strcmp(chosen, uuid);
    for (int other = 0; other < number(HOST, "count"); other++)
        if (number(other, "mig") > 0) return 0;
    return 1;
}

int cuDeviceGetByPCIBusId(int *out, const char *address) {
    char listed[32];
    for (*out = 0; *out < number(HOST, "count"); ++*out) {
        text(*out, "address", listed, sizeof listed);
        if (!strcasecmp(listed + 4, address) && is_visible(*out)) return 0;
    }
    return 101;
}

int cuDevicePrimaryCtxRetain(void **context, int gpu) { current = gpu; return 0; }
int cuCtxSetCurrent(void *context) { return 0; }
int cuModuleLoadData(const char **module, const char *ptx) { *module = ptx; return 0; }

int cuModuleGetFunction(void **kernel, const char *module, const char *name) {
    return strstr(module, name) ? 0 : 500;
}

int cuMemAlloc_v2(uint64_t *out, size_t size) { *out = (uintptr_t)malloc(size); return 0; }

int cuMemsetD8_v2(uint64_t to, unsigned char value, size_t size) {
    memset((void *)(uintptr_t)to, value, size);
    return 0;
}

int cuLaunchKernel(void *kernel, unsigned blocks, unsigned by, unsigned bz, unsigned threads,
                   unsigned ty, unsigned tz, unsigned shared, void *stream, void **parameters,
                   void **extra) {
    uint32_t *out = (uint32_t *)(uintptr_t)*(uint64_t *)parameters[0];
    for (uint32_t i = 0; i < blocks * threads; i++) out[i] = i * i + *(uint32_t *)parameters[1];
    out[threads] ^= number(current, "wrong");
    return number(current, "cuda_error");
}

int cuCtxSynchronize(void) {
    while (load() && number(current, "cuda_hang")) usleep(50000);
    return 0;
}

int cuMemcpyDtoH_v2(void *to, uint64_t from, size_t size) {
    memcpy(to, (void *)(uintptr_t)from, size);
    return 0;
}
