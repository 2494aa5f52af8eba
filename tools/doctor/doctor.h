/* The doctor: says why a job stopped, from its trace and nothing else. */
#ifndef WEIR_DOCTOR_DOCTOR_H
#define WEIR_DOCTOR_DOCTOR_H

#include "doctor/verdict.h"
#include "trace/trace.h"

struct weir_verdict *weir_doctor_examine(const struct weir_trace *trace);

#endif
