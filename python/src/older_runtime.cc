// What code from GCC 13 and later needs and GCC 12's libstdc++ lacks, so that the wheel loads beside PyPI's torch,
// which uses the system's library. A private copy of all of it would not do: streams and exceptions cross to libtorch.

#include <cxxabi.h>

#include <exception>
#include <ios>
#include <string>

#if defined(_GLIBCXX_RELEASE) && _GLIBCXX_RELEASE >= 13

template void std::string::_M_replace_cold(char*, size_type, const char*, size_type, size_type);

// <iostream> names this symbol, and never calls it, to ask for a library that sets up the standard streams itself.
void StreamsAreSetUp() asm("_ZSt21ios_base_library_initv");
void StreamsAreSetUp() {}
[[gnu::init_priority(101)]] static const std::ios_base::Init kStandardStreams;

// Called when an exception leaves a noexcept function.
extern "C" [[noreturn]] void __cxa_call_terminate(void* exception) noexcept {
  if (exception != nullptr) abi::__cxa_begin_catch(exception);
  std::terminate();
}

#endif
