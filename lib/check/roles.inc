// What each kind of gap does, by the role of the part that has the gap. roles.h defines the words.
//   W  a warning: the part is admitted
//   U  the part is unknown
//   F  the part fails, which rejects the workload only if every part that counts fails
//   R  the part fails, and the workload is rejected
//
// The columns are the GapKind values of check.proto, in their order. The last column, NONE, is for
// a part in which no kernel works. A row that lacks a column does not compile.
//
//                                           FOR_OTHER_GPUS
//                                           |     LOAD  LAUNCH
//                                           |     |     |     NOT_KNOWN
//                                   NO_CODE |     |     |     |     JOB_ADAPTS
//                                        |  |  STUB  CANNOT_LAUNCH  |  EMPTY
//                                        |  |  |  |  |  |  PROCESSOR|  |  COMPILER
//                                        |  |  |  |  |  |  |  |  MAY_DIFFER
//   role               when it counts    |  |  |  |  |  |  |  |  |  |  |  |  NONE

// A part of a package or an environment. The job may never load the part, or call the kernel.
ROLE(kOrdinary,         kAlways,          U, W, U, U, U, R, F, U, U, W, W, U, F)
// The caller said that the job needs this part.
ROLE(kRequired,         kAlways,          U, W, U, U, U, R, R, U, U, W, W, U, R)
// The workload is this one module, or one named kernel, so the caller means each kernel in it.
ROLE(kAlone,            kAlways,          U, W, U, R, R, R, R, U, U, W, W, U, R)
// The whole launch is known, from the caller or from a Triton cache that is all of the workload.
// The answer is then the driver's, which launches a stub and needs no other kernel.
ROLE(kLaunched,         kAlways,          W, W, W, R, R, R, R, U, U, W, W, U, R)
// A recording shows that the job calls these kernels.
ROLE(kRecorded,         kIfEvidence,      R, W, R, R, R, R, R, U, U, W, W, U, R)
// One of NVIDIA's core libraries, such as cuDNN, beside other code.
ROLE(kNvidiaCore,       kIfRejected,      U, W, U, U, U, F, F, U, U, W, W, U, F)
// Another of NVIDIA's libraries, beside other code. A framework ships many that a job never calls.
ROLE(kNvidia,           kNever,           U, W, U, U, U, F, F, U, U, W, W, U, F)
// An entry of a Triton cache, beside other code. Triton compiles the kernel again for a GPU that
// has no cubin, and its autotuner passes over a kernel that does not launch.
ROLE(kCached,           kIfNative,        U, W, U, U, U, F, F, U, U, W, W, U, F)
// The same entry, where the caller gave thresholds or a launch that every kernel must pass.
ROLE(kCachedToTest,     kIfCodeLoads,     U, W, U, U, U, R, F, U, U, W, W, U, F)
// A run-time compiler or another file with no kernel, beside files with kernels. The second role is
// for one of NVIDIA's that is no compiler.
ROLE(kHostCode,         kIfRejected,      U, W, U, U, U, F, F, U, U, W, W, U, F)
ROLE(kNvidiaHostCode,   kNever,           U, W, U, U, U, F, F, U, U, W, W, U, F)
// A required part that holds none of the kernels that are judged. Its host code must run.
ROLE(kRequiredHostCode, kIfRejected,      U, W, U, U, U, R, R, U, U, W, W, U, R)

#undef ROLE
