//! Names of the C library that a patch or the OpenMP runtime calls, and that the program has given to something of its own.

use super::{is_function, is_pattern};
use crate::frontend::clang::Cursor;
use crate::ir::is_listed;
use clang_sys::*;

pub const OPENMP_PREFIXES: &[&str] = &["omp_get_", "omp_set_", "omp_in_", "GOMP_", "__kmp"];
/// What a patch calls without a header. Within its unit, even a static name takes such a call.
const OF_PATCHES: &str = "abort calloc free getrlimit lgamma_r lgammaf_r lgammal_r malloc memcmp memcpy
    memmove memset realloc sched_yield usleep";
/// What libgomp and libomp import, less `times`, which no code of theirs reaches.
const OF_RUNTIMES: &str = "catclose catgets catopen clock_getres clock_gettime close closedir dladdr
    dlclose dlerror dlopen dlsym exit fclose feof fflush fgetc fgets fopen fprintf fputc fputs fseek
    ftruncate fwrite getenv gethostname getloadavg getpid getrusage gettimeofday getuid isalnum isalpha
    isspace memalign mmap munmap open opendir posix_memalign printf putchar puts qsort read readdir
    sched_getcpu secure_getenv setenv shm_open shm_unlink sigaction sigaddset sigdelset sigemptyset
    sigfillset sigismember sleep snprintf sprintf strcasecmp strcasestr strchr strcmp strcpy strdup
    strerror strerror_r strlen strncasecmp strncat strncmp strncpy strrchr strspn strstr strtod strtok_r
    strtol strtoul strtoull syscall sysconf toupper ungetc unlink unsetenv vfprintf";
const PREFIXES_OF_RUNTIMES: [&str; 4] = ["pthread_", "sem_init", "sem_post", "sem_wait"];

pub fn takes_a_needed_name(declaration: Cursor<'_>) -> bool {
    let is_needed = |name: &str| {
        let begins = |prefixes: &[&str]| prefixes.iter().any(|it| name.starts_with(it));
        is_listed(OF_PATCHES, name)
            || !is_function(declaration) && begins(OPENMP_PREFIXES)
            || (is_listed(OF_RUNTIMES, name) || begins(&PREFIXES_OF_RUNTIMES))
                && declaration.has_external_linkage()
    };
    // The symbol is dear to ask for, and only an attribute makes it another plain name.
    (declaration.has_attributes() || is_needed(&declaration.name()))
        && !is_pattern(declaration)
        && (declaration.kind() == CXCursor_VarDecl || declaration.definition() == Some(declaration))
        && is_needed(&declaration.symbol())
}
