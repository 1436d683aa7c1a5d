// Shared by the kernel and the host.
#pragma once

#define TILE 64
#define SOFTENING 0.01f
