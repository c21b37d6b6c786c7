// One row for each unary RPC of service.proto but Ping. The server, its metrics and the client's
// transports are made from these rows. An includer defines RPC(name, audience) first:
//   name      Admission::NAME answers a v1::NAMERequest with a v1::NAMEResponse.
//   audience  Who may call, as an Audience of lib/api/rpcs.h.

// The server encodes the response of an ENCODED_RPC itself, with Admission::NAMEEncoded.
#ifndef ENCODED_RPC
#define ENCODED_RPC RPC
#endif

RPC(ListDevices, kAnyone)
RPC(GetDevice, kAnyone)
RPC(Inspect, kAnyone)
RPC(Admit, kAnyone)
ENCODED_RPC(AdmitBatch, kAnyone)
RPC(Plan, kAnyone)
RPC(Drain, kAdministrators)
RPC(Resume, kAdministrators)
RPC(CheckWorkload, kAnyone)
RPC(ReportCalls, kDaemonClients)
RPC(PrepareKernel, kAnyone)
RPC(ReportPlacement, kDaemonClients)

#undef ENCODED_RPC
#undef RPC
