/* Has the scheduler run a thread of ours as soon as it wakes, which takes no privilege. */
#pragma once

void priority_hasten(void);
