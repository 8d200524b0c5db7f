// Preloaded into tsonnx. The call numbered $FAULT_AT among those that change a folder fails, or with $FAULT_KILLS ends
// the process.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>

static int IsDue(void) {
  static int count = 0;
  if (count++ != atoi(getenv("FAULT_AT"))) return 0;
  if (getenv("FAULT_KILLS")) raise(SIGKILL);
  errno = EIO;
  return 1;
}

#define FAULTY(name, parameters, arguments) \
  int name parameters { return IsDue() ? -1 : ((int(*) parameters)dlsym(RTLD_NEXT, #name))arguments; }

FAULTY(rename, (const char* from, const char* to), (from, to))
FAULTY(link, (const char* from, const char* to), (from, to))
FAULTY(linkat, (int a, const char* from, int b, const char* to, int flags), (a, from, b, to, flags))
