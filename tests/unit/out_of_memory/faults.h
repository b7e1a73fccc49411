/* Makes allocations fail, through the linker's --wrap and the other libraries' own hooks. */
#pragma once

#include <stdbool.h>

/* Until faults_disarm(), the next allocation that has yet to fail does so. */
void faults_arm(void);

/* Whether one failed. */
bool faults_disarm(void);

/* Where the last one was, for addr2line: its address less that of faults_arm(). */
long faults_last_place(void);
