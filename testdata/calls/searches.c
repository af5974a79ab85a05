// Loops of recursive calls, and the boards and results that each branch can have for itself.
#include <stdio.h>
#include <stdlib.h>

enum { N = 7 };

static int is_safe(const int *board, int row, int column)
{
    for (int r = 0; r < row; r++)
        if (board[r] == column || abs(board[r] - column) == row - r)
            return 0;
    return 1;
}

static long placed(int *board, int row)
{
    if (row == N)
        return 1;
    long ways = 0;
    for (int column = 0; column < N; column++)
        if (is_safe(board, row, column)) {
            board[row] = column;
            ways += placed(board, row + 1);
        }
    return ways;
}

static long peeking(int *board, int row)
{
    if (row == N)
        return 1;
    long ways = 0;
    for (int column = 0; column < N; column++)
        if (is_safe(board, row + 1, column)) {
            board[row] = column;
            ways += peeking(board, row + 1);
        }
    return ways;
}

static long sometimes(int *board, int row)
{
    if (row == N)
        return board[2] + board[5];
    long ways = 0;
    for (int column = 0; column < 3; column++) {
        if (column != 1)
            board[row] = column + row;
        ways += sometimes(board, row + 1);
    }
    return ways;
}

static long hidden(int *board, int row)
{
    if (row == N)
        return board[1];
    long ways = 0;
    int N = 2;
    for (int column = 0; column < N; column++) {
        board[row] = column;
        ways += hidden(board, row + 1);
    }
    return ways;
}

static int differ(int n, const char *a)
{
    for (int i = 0; i < n; i++)
        for (int j = i + 1; j < n; j++)
            if (a[i] == a[j])
                return 0;
    return 1;
}

static void orders(int n, int j, char *a, int *found)
{
    int i, below;
    if (n == j) {
        *found = 1;
        return;
    }
    *found = 0;
    for (i = 0; i < n; i++) {
        a[j] = (char)i;
        if (differ(j + 1, a)) {
            orders(n, j + 1, a, &below);
            *found += below;
        }
    }
}

static void left_unset(int depth, int *found)
{
    int below = 5;
    if (depth == 0)
        return;
    *found = 1;
    for (int i = 0; i < 3; i++) {
        left_unset(depth - 1 - (i == 1 && depth > 1), &below);
        *found += below;
    }
}

static long solutions;
static void counted(int row, unsigned columns)
{
    if (row == N)
        solutions++;
    for (int column = 0; column < N; column++)
        if (!(columns >> column & 1))
            counted(row + 1, columns | 1u << column);
}

static int best;
static void pruned(int depth, int value)
{
    if (value + 3 * depth <= best)
        return;
    if (depth == 0)
        best = value;
    for (int i = 0; i < 3 && depth > 0; i++)
        pruned(depth - 1, value + i * depth % 4);
}

static int deepest(int seed, int depth)
{
    int most = 0, children = depth < 7 ? seed % 4 : 0;
    for (int i = 0; i < children; i++) {
        int below = deepest(seed * 31 % 1009 + i, depth + 1);
        if (below > most)
            most = below;
    }
    return most + seed % 5;
}

int main(void)
{
    int board[N] = {0}, shown[N] = {0}, peeked[N] = {0}, partly[N] = {0}, found, unset = 0;
    char *letters = malloc(6);
    printf("%ld\n", placed(board, 0)); // expect: tasks
    printf("%ld\n", placed(shown, 0)); // expect: untasked (the board is read afterwards)
    printf("%ld\n", peeking(peeked, 0)); // expect: untasked (it reads what the branch before has left)
    printf("%ld\n", sometimes(partly, 0)); // expect: untasked
    int other[N];
    printf("%ld\n", hidden(other, 0)); // expect: untasked (the board's length has another meaning in the loop)
    orders(6, 0, letters, &found); // expect: tasks
    left_unset(6, &unset); // expect: untasked
    counted(0, 0); // expect: tasks
    pruned(7, 0); // expect: untasked (a bound that prunes)
    printf("%d\n", deepest(7, 0)); // expect: tasks
    printf("%d %d %d %ld %d\n", shown[N - 1], found, unset, solutions, best);
    free(letters);
    return 0;
}
