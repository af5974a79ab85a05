// State of the system that ties two parts without a variable.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

static long sum;

static void texts()
{
    [[spar::ToStream]] for (int i = 0; i < 40; i++) { // expect: sequential (one buffer)
        const char *text = std::strerror(1000 + i);
        [[spar::Stage]] { sum += text[std::strlen(text) - 1]; }
    }
    [[spar::ToStream]] for (int i = 0; i < 40; i++) { // expect: sequential (`localtime` reads `TZ`)
        setenv("TZ", i % 2 ? "AAA3" : "BBB-5", 1);
        std::time_t now = 86400 * i;
        [[spar::Stage]] { sum += std::localtime(&now)->tm_hour; }
    }
    [[spar::ToStream]] for (int i = 0; i < 40; i++) {
        std::time_t now = 86400 * i;
        [[spar::Stage]] { sum += std::localtime(&now)->tm_hour; } // expect: stateful
    }
}

static void files()
{
    [[spar::ToStream]] for (int i = 0; i < 40; i++) { // expect: sequential (one file)
        close(openat(AT_FDCWD, "part.tmp", O_WRONLY | O_CREAT | O_TRUNC, 0600));
        [[spar::Stage]] { sum += unlink("part.tmp"); }
    }
    int slot = open("slot.tmp", O_RDWR | O_CREAT, 0600);
    sum += unlink("slot.tmp") + ftruncate(slot, 4096);
    const int *mapped = (const int *)mmap(nullptr, 4096, PROT_READ, MAP_SHARED, slot, 0);
    [[spar::ToStream]] for (int i = 0; i < 40; i++) { // expect: sequential (the mapping shows the file)
        long written = pwrite(slot, &i, sizeof i, 0);
        [[spar::Stage]] { sum += *mapped * written; }
    }
    [[spar::ToStream]] for (int i = 0; i < 2; i++) { // expect: sequential (the current folder)
        int status = chdir(i ? "/" : "/dev");
        [[spar::Stage]] { char name[99]; sum += status + std::strlen(getcwd(name, sizeof name)); }
    }
}

int main()
{
    texts(), files();
    std::printf("%ld\n", sum);
}
