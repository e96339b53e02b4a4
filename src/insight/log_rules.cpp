#include "insight/log_rules.h"

#include <array>

namespace jobfit::insight {
namespace {

using enum FailureCause;
using enum Weight;

/// The first row with a phrase in the line is taken. insight/phrases.h says how they are written.
/// Go and libuv give the system's error texts in small letters.
constexpr auto kLogRules = std::to_array<LogRule>({
    // Slurm, and the schedulers whose scripts it runs.
    {kTimeLimit, kVerdict,
     "CANCELLED AT * due to time limit|has exceeded its time limit|job killed: walltime|"
     "TERM_RUNLIMIT"},
    {kPreempted, kVerdict,
     "CANCELLED AT * due to preempt|has been preempted*srun|srun: *has been preempted|"
     "TERM_PREEMPT"},
    {kNodeFailure, kVerdict,
     "CANCELLED AT * due to node fail|error: Node failure on|UNCORRECTABLE MEMORY ERROR AT"},
    {kPreempted, kVerdict, "CANCELLED AT * due to job requeue",
     "Slurm put it back in the queue, as it does after preemption or scontrol requeue. Write "
     "checkpoints, so that it need not start afresh."},
    {kHostOom, kVerdict,
     "Detected # oom-kill event|Detected # oom_kill event|srun: error: *: Out Of Memory|"
     "exceeded memory limit (#|exceeded virtual memory limit|Exceeded job memory limit$|"
     "Out of memory: Kill* process #|TERM_MEMLIMIT|killed by the cgroup out-of-memory handler|"
     "tasks have been OOM Killed"},
    {kHostOom, kComplaint, "Exceeded * memory limit at some point"},
    {kProgramError, kEcho, "CANCELLED AT * due to task fail|FAILED (non-zero exit code"},
    {kCancelled, kVerdict, " JOB # *CANCELLED AT"},
    // A step is cancelled too when one of its own tasks aborts.
    {kCancelled, kExit,
     " STEP #.*CANCELLED AT|srun: forcing job termination|srun: Force Terminated job #$"},
    {kNodeFailure, kError,
     "RTE has lost communication with *daemon|"
     "Task launch for * failed on node*Communication connection failure|"
     "srun: error: *Node failure|Cannot send after transport endpoint shutdown|"
     "Transport endpoint is not connected: '"},
    {kMissingSoftware, kError,
     "execve(): *No such file|bad interpreter: No such file|"
     "cannot execute: required file not found|env: *: No such file or directory|"
     "execvp error on file *No such file|unable to find the specified executable|"
     "could not access or execute an executable|"
     "unable to launch the specified application as it could not"},
    {kPermission, kError,
     "execve(): *Permission denied|bad interpreter: Permission denied|"
     "srun: error: *Permission denied"},

    // Memory.
    {kHostOom, kError,
     "OOM when allocating *device:CPU|DefaultCPUAllocator: can't allocate|"
     "DefaultCPUAllocator: not enough memory"},
    {kGpuOom, kError,
     "CUDA out of memory|CUDA*: out of memory|cuda fail*out of memory|cuda error*out of memory|"
     "CUDA_ERROR_OUT_OF_MEMORY|cudaErrorMemoryAllocation|cuda runtime error (2)|"
     "torch.OutOfMemoryError|cuda.OutOfMemoryError|cuda.memory.OutOfMemoryError|"
     "HIP out of memory|hipErrorOutOfMemory|HIP error: out of memory|XPU out of memory|"
     "_STATUS_ALLOC_FAILED|CUFFT_ALLOC_FAILED|OOM when allocating|ResourceExhaustedError|"
     "RESOURCE_EXHAUSTED: *out of memory|Resource exhausted: out of memory|"
     "RESOURCE_EXHAUSTED: *to allocate|cuda*alloc*out of memory|cudaMalloc*failed|"
     "GPUassert: out of memory|out of memory on device|Dst tensor is not initialized|"
     "No available memory for the cache blocks|cuMemAlloc*out of memory|rmm::out_of_memory|"
     "Cuda memory space failed to allocate|bad_alloc: out_of_memory: *CUDA|"
     "Execution of replica # failed: *failed to allocate|bytes for new constant"},
    {kHostOom, kError,
     "OutOfMemoryError: Java heap|GC overhead limit exceeded|OutOfMemoryError: Metaspace",
     "Raise Java's own limit with -Xmx, and ask for somewhat more memory than that."},
    {kProgramError, kError, "OutOfMemoryError: unable to create*native thread"},
    {kHostOom, kError,
     "^MemoryError|.MemoryError|MemoryError:|ArrayMemoryError|OutOfMemoryError|std::bad_alloc|"
     "cannot allocate vector of size|cannot allocate memory block|vector memory exhausted|"
     "vector memory limit of|memory exhausted|Unable to allocate # *iB|"
     "Unable to allocate #.* for an array|insufficient memory for the Java Runtime|"
     "Could not reserve enough space for|insufficient virtual memory|"
     "Allocation would exceed memory limit|Error allocating # bytes|"
     "memory allocation of # bytes failed|runtime: out of memory|JavaScript heap out of memory|"
     "^Out of memory!|^Out of memory.|^Out of memory$|^Out of memory attempting|"
     "^Out of memory during|exceeds maximum array size preference|"
     "killed due to the node running low on memory|[Errno 12]|xmalloc: cannot allocate|"
     "could not allocate memory (|unable to allocate *B heap|"
     "failed to map segment*cannot allocate memory"},
    {kMissingSoftware, kError, "cannot allocate memory in static TLS"},
    {kHostOom, kComplaint,
     "cannot allocate memory|: out of memory|error*out of memory|ran out of memory|"
     "malloc*failed|failed to allocate *memory|failed to allocate # bytes|not enough memory|"
     "could not allocate *memory|couldn't allocate memory|unable to allocate *memory|"
     "memory allocation failed|insufficient memory"},
    {kHostOom, kError, "insufficient shared memory (shm)|out of shared memory",
     "Shared memory ran out: ask for more memory, use fewer loader workers, or give a container a "
     "larger /dev/shm."},

    // GPUs.
    {kGpuFault, kError,
     "uncorrectable ECC error|ECC_UNCORRECTABLE|cudaErrorECCUncorrectable|"
     "uncorrectable NVLink error|NVLINK_UNCORRECTABLE|fallen off the bus|GPU is lost|NVRM: Xid|"
     "Unable to determine the device handle for|unspecified launch failure|"
     "CUDA error: unknown error|CUDA unknown error|busy or unavailable|"
     "Driver/library version mismatch|couldn't communicate with the NVIDIA driver|"
     "CUDA*system not yet initialized|GPU requires reset|"
     "the launch timed out and was terminated|HW Exception by GPU|"
     "CUDA driver initialization failed|over nvlink or a hardware error"},
    {kGpuFault, kComplaint, "CUDA_ERROR_UNKNOWN|CUDA_ERROR_LAUNCH_FAILED|double bit ECC error"},
    {kCrash, kError,
     "an illegal memory access was|CUDA_ERROR_ILLEGAL_ADDRESS|CUDA error: misaligned address|"
     "CUDA error: an illegal instruction|Memory access fault by GPU",
     "A kernel went astray: find it with CUDA_LAUNCH_BLOCKING=1 or compute-sanitizer. If it "
     "happens on one node only, suspect the GPU."},
    {kProgramError, kError, "device-side assert triggered|block: [*thread: [*Assertion",
     "An index or a label is probably out of range: run it with CUDA_LAUNCH_BLOCKING=1, or on a "
     "CPU, to see where."},
    {kMissingSoftware, kError,
     "no kernel image is available|driver version is insufficient|"
     "NVIDIA driver on your system is too old|not compiled with CUDA enabled|"
     "unsupported PTX version",
     "Use a build of the program that suits these GPUs and their driver."},
    {kProgramError, kComplaint,
     "No CUDA GPUs are available|no CUDA-capable device is detected|Found no NVIDIA driver|"
     "invalid device ordinal",
     "Check that the job asks for as many GPUs as the program uses."},

    // Files and software.
    {kDiskFull, kError,
     "no space left on device|disk quota exceeded|[Errno 28]|[Errno 122]|"
     "not enough space on the disk|database or disk is full|Not enough disk space|ENOSPC:"},
    {kDiskFull, kComplaint,
     "file write failed|File size limit exceeded|: Quota exceeded|"
     "PytorchStreamWriter failed writing"},
    {kMissingSoftware, kError,
     "ModuleNotFoundError|ImportError:|No module named|error while loading shared libraries|"
     "symbol lookup error|version `*' not found|there is no package called|"
     "package or namespace load failed|unable to load shared object|ClassNotFoundException|"
     "NoClassDefFoundError|UnsatisfiedLinkError|UnsupportedClassVersionError|"
     "Could not find or load main class|Unable to access jarfile|Can't locate * in @INC|"
     "Package * not found in current path|DistributionNotFound|PackageNotFoundError|"
     "Cannot run program *error=2"},
    {kMissingSoftware, kComplaint,
     ": command not found|command not found: |: Command not found.|: #: *: not found$|"
     "exec: *: not found|cannot open shared object file|undefined symbol: |"
     "following module(s) are unknown|Unable to locate a modulefile|"
     "Lmod has detected the following error|cannot be loaded as requested|"
     "EnvironmentNameNotFound|EnvironmentLocationNotFound|Could not find conda environment|"
     "Not a conda environment|"
     "CommandNotFoundError|Run 'conda init' before|bin/activate: No such file|"
     "conda.sh: No such file|executable file not found in|Exec format error|"
     "line #: */bin/*: No such file|line #: */libexec/*: No such file"},
    {kPermission, kError,
     "PermissionError|AccessDeniedException|[Errno 13]|[Errno 30]|PermissionDeniedError|"
     "because of errno 13 |: unable to install packages"},
    {kPermission, kComplaint,
     "permission denied|operation not permitted|read-only file system|"
     "permission to access file denied"},
    // Java gives this name to any file that it cannot open.
    {kMissingFile, kError,
     "FileNotFoundError|FileNotFoundException|NoSuchFileException|can't open file*[Errno 2]|"
     "severe (29)|MissingInputException|^Error opening unit|because of errno 2 "},
    {kMissingFile, kComplaint,
     "no such file or directory|: No such file$|error*file*does not exist|"
     "error*path*does not exist|error*directory*does not exist|error*file not found|"
     "error*' does not exist|error*no such file|cannot change working directory|"
     "error*cannot open file|error*could not open file|error*cannot open input|"
     "error*unable to open file|error*failed to open file|^STOP *open*file"},

    // Between processes.
    {kCommunication, kError,
     "Watchdog caught collective operation timeout|"
     "Some NCCL operations have failed or timed out|watchdog got stuck|DistStoreError|"
     "RendezvousTimeoutError|client socket has timed out|Timed out initializing process group|"
     "Timed out after # seconds waiting for clients|server socket has failed to listen|"
     "Timed out waiting #ms for|Socket Timeout$|transport retry counter exceeded|"
     "RETRY EXCEEDED ERROR|unable to reach each other for MPI|Barrier timed out"},
    {kCommunication, kLostPeer,
     "NCCL error|ncclSystemError|ncclRemoteError|ncclInternalError|ncclUnhandledCudaError|"
     "NCCL communicator was aborted|DistBackendError|DistNetworkError|RendezvousConnectionError|"
     "Connection closed by peer|gloo*Connection reset by peer|Gloo connectFullMesh failed|"
     "ConnectionResetError|BrokenPipeError|ConnectionRefusedError|ConnectionError:|"
     "ConnectException|UnknownHostException|SocketTimeoutException|"
     "Fatal error in *MPI_*Other MPI error|OFI poll failed|UCX  ERROR|UCX ERROR|"
     "MPI_ERR_PROC_FAILED|An error occurred in MPI_Init|mca_btl_tcp*failed|"
     "Got completion with error|Got completion from peer|"
     "MPI peer process has unexpectedly disconnected|failed to TCP connect to a peer|"
     "unable to complete a TCP connection|PMIX ERROR: UNREACHABLE|"
     "RTE was unable to reliably start|RTE daemon has unexpectedly failed|"
     "Assertion failed in file */netmod/|error reading from connection"},
    {kCommunication, kComplaint,
     "connection reset by peer|connection refused|connection timed out|no route to host|"
     "network is unreachable|address already in use|Name or service not known|"
     "Temporary failure in name resolution|Could not resolve host|Socket timed out on send/recv|"
     "NCCL WARN *NET/"},

    // Signals. An abort is how many errors end, so it says less than a fault does.
    {kCrash, kError, "Illegal instruction|SIGILL)|signal SIGILL|caught illegal operation",
     "It was built for a newer processor: build it on these nodes or without -march=native, or "
     "choose nodes with --constraint."},
    {kCrash, kError,
     "Segmentation fault|segmentation violation|SIGSEGV|caught segfault|caught bus error|"
     "Bus error|SIGBUS|Floating point exception$|Floating point exception (|"
     "^Floating point exception!|Assertion failed in file|"
     "# Floating point exception|: Floating point exception|(Floating point exception)|SIGFPE|"
     "double free or corruption|free(): invalid|free(): double free|malloc(): corrupted|"
     "malloc(): invalid|malloc(): memory corruption|munmap_chunk(): invalid|realloc(): invalid|"
     "corrupted size vs. prev_size|corrupted double-linked list|stack smashing detected|"
     "buffer overflow detected|ERROR: AddressSanitizer|Assertion `*' failed|"
     "fatal error has been detected by the Java|Caught signal 11|Caught signal number 11|"
     "received signal 11|"
     "glibc detected|forrtl: error (65)|forrtl: error (72)|forrtl: error (73)"},
    {kCrash, kExit,
     "^Aborted$|^Aborted (core|# Aborted  |# Aborted$|srun: error: *: Aborted|(core dumped)|"
     "SIGABRT|signal 6 (Abort|SIGNAL: 6 |Signal: Aborted|Fatal Python error: Aborted|"
     "exitcode: -6)|exitcode: -11)|exitcode: -7)|exit code 134|exit code 139|exit code: 134|"
     "exit code: 139|return code = -11|EXIT CODE: 6$|EXIT CODE: 11$|died from signal 6|"
     "died from signal 11|exited on signal 6|exitcode  : -6 |exitcode  : -11 |"
     "exit status (134)|exit status (139)|exit status 134|exit status 139|"
     "code: -6$|code -6$|code: -11$|code -11$|return value: -6$|return value: -11$"},
    {kHostOom, kExit,
     "^Killed$|]Killed$|# Killed  |# Killed$|line #: *# Killed|srun: error: *: Killed|"
     "killed by signal: Killed|signal 9 (Killed|SIGNAL: 9 |Killed (signal 9)|exitcode: -9)|"
     "with signal SIGKILL|Signals.SIGKILL|SIGKILL(-9)|(SIGKILL) received|exit code 137|"
     "exit code: 137|exit status 137|exit status (137)|return code = -9|"
     "Killed signal terminated program|EXIT CODE: 9$|died from signal 9|exited on signal 9|"
     "exitcode  : -9 |with exit code -9|code: -9$|code -9$|return value: -9$"},
    {kCancelled, kExit,
     "^Terminated$|line #: *# Terminated|srun: error: *: Terminated|process killed (SIGTERM)|"
     "SignalException: Process|KeyboardInterrupt|killed by signal: Terminated|"
     "signal 15 (Terminated|signal (15): Terminated|exit code 143|process interrupted (SIGINT)|"
     "died from signal 15"},
    {kMissingFile, kExit, "MissingOutputException"},
    {kTimeLimit, kExit, "CPU time limit exceeded"},
    {kMissingSoftware, kExit, "Exited with exit code 127|exit status 127|exit status (127)"},
    {kPermission, kExit, "Exited with exit code 126|exit status 126|exit status (126)"},
    {kProgramError, kExit,
     "srun: error: *Exited with exit code|MPI_ABORT was invoked|application called MPI_Abort|"
     "failed (exitcode: #)|exits with return code = #|^ERROR STOP|^STOP 1|"
     "Command exited with non-zero status|terminated without calling MPI_Finalize|"
     "srun: error: Task launch for|srun: error: Application launch failed"},
    {kProgramError, kEcho,
     "ChildFailedError|ProcessRaisedException|ProcessExitedException|CalledProcessError|"
     "BrokenProcessPool|TerminatedWorkerError|DataLoader worker *exited unexpectedly|"
     "Error: Caught * in DataLoader worker|Error: Caught * in replica|RayTaskError|"
     "BAD TERMINATION OF ONE|process returned$|exited with non-zero|finished abnormally|"
     "noticed that process rank|^Execution halted|^Error termination|make*: *] Error #|"
     "Exiting because a job execution failed|Error executing process >|^Error in rule |"
     "exiting improperly|Error executing rule"},

    // Errors that the next lines may say more about.
    {kProgramError, kError,
     "terminate called |^Exception in thread \"|^Error in * :|^Error: *Execution halted|"
     "Fortran runtime error|forrtl: severe|^Fatal error|Fatal Python error|^panic: |"
     "' panicked at|^An error occurred in MPI_| An error occurred in MPI_|PETSC ERROR|"
     "LoadError:|syntax error near unexpected token|: unbound variable|"
     "syntax error: unexpected end|: error: the following arguments are required|"
     ": error: unrecognized arguments|: error: argument |A USER ERROR has occurred|"
     "^Error using |^Error in routine |EXITING because of *error|srun: error: Unable to create "
     "step|srun: fatal: |"
     "not enough slots available|^Error occurred during initialization of VM"},
    {kProgramError, kComplaint,
     "^Error: |^error: |^Error!|^fatal: |: fatal error: |:#: error: |died at * line #|"
     ": fatal error in |^Error in *return code|Batch job submission failed"},
    {kProgramError, kExit, "FATAL ERROR|FATAL IO ERROR| ABORT: |^ABORT: "},
});

/// Too common to count, but for a line that is known to be an error's.
constexpr LogRule kFileInError = {
    kMissingFile, kComplaint,
    "unable to open*file|could not open*file|cannot open*file|can't open*file|"
    "couldn't open*file|fail* to open*file|fail* to locate*file|could not find*file|"
    "cannot find*file|unable to find*file|file not found|\" does not exist|' does not exist|"
    "file*does not exist|file*doesn't exist|/*does not exist|/*doesn't exist"};

}  // namespace

RuleFound rule_for(std::string_view line, const LineShape& shape) {
  static const Phrases rules(phrases_of(kLogRules));
  static const Phrases files(std::span(&kFileInError.phrases, 1));
  const auto found = rules.find(line, shape.body);
  const LogRule* rule = found ? &kLogRules[found->row] : nullptr;
  const bool bare_error = rule == nullptr ? shape.error : rule->cause == kProgramError;
  if (const auto file = bare_error ? files.find(line, shape.body) : std::nullopt) {
    return {&kFileInError, file->at};
  }
  return {rule, found ? found->at : 0};
}

std::span<const LogRule> log_rules() {
  return kLogRules;
}

}  // namespace jobfit::insight
