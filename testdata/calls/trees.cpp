// Walks that write the nodes of a tree, and twins in which two children may meet.
#include <cstdio>
#include <memory>

struct Node {
    long value, sum, bins[3];
    Node *left, *right, *parent;
};

static Node *grown(int depth, Node *parent)
{
    Node *node = new Node();
    node->value = depth;
    node->parent = parent;
    if (depth > 0) {
        node->left = grown(depth - 1, node);
        node->right = grown(depth - 2, node);
    }
    return node;
}

static void stir(long &value) { value = value * 31 % 1009 + 1; }

static long summed(Node *node)
{
    if (node == nullptr)
        return 0;
    stir(node->value);
    node->bins[node->value % 3]++;
    node->sum = node->value + summed(node->left) + 2 * summed(node->right);
    return node->sum;
}

static void pushed(Node *node, long gift)
{
    if (!node->left && !node->right)
        return;
    if (node->left)
        node->left->value += gift;
    if (node->left)
        pushed(node->left, gift + 1);
    if (node->right)
        pushed(node->right, gift + 2);
}

static void to_the_parent(Node *node)
{
    if (!node)
        return;
    to_the_parent(node->left);
    to_the_parent(node->right);
    if (node->parent)
        node->parent->value = (3 * node->parent->value + node->value) % 1009;
}

static void from_the_sibling(Node *node)
{
    if (!node)
        return;
    from_the_sibling(node->left);
    from_the_sibling(node->right);
    node->value += node->parent && node->parent->left ? node->parent->left->value % 7 : 1;
}

static void twice_left(Node *node)
{
    if (!node)
        return;
    stir(node->value);
    twice_left(node->left);
    twice_left(node->left);
}

static void handing_on(Node *node, long gift)
{
    if (!node)
        return;
    node->value += gift % 5;
    handing_on(node->left, 1);
    handing_on(node->right, node->left ? node->left->value : 0);
}

struct Ring {
    long value;
    Ring *left, *right;
};

static void so_deep(Ring *ring, int depth)
{
    if (!ring || depth == 0)
        return;
    stir(ring->value);
    so_deep(ring->left, depth - 1);
    so_deep(ring->right, depth - 1);
}

struct Owned {
    long value = 1;
    std::unique_ptr<Owned> left, right;

    long raise()
    {
        stir(value);
        const long below = (left ? left->raise() : 0) + (right ? right->raise() : 0);
        return value += below % 7;
    }
};

struct Shared {
    long value = 1;
    std::shared_ptr<Shared> left, right;

    long raise()
    {
        stir(value);
        const long below = (left ? left->raise() : 0) + (right ? right->raise() : 0);
        return value += below % 7;
    }
};

static void raised(Owned &node)
{
    stir(node.value);
    if (node.left)
        raised(*node.left);
    if (node.right)
        raised(*node.right);
}

static std::unique_ptr<Owned> owned(int depth)
{
    std::unique_ptr<Owned> node(new Owned);
    if (depth > 0)
        node->left = owned(depth - 1), node->right = owned(depth / 2);
    return node;
}

int main()
{
    Node *tree = grown(12, nullptr);
    pushed(tree, 1); // expect: tasks
    to_the_parent(tree); // expect: untasked
    from_the_sibling(tree); // expect: untasked
    twice_left(tree); // expect: untasked
    handing_on(tree, 0); // expect: untasked (the second call needs what the first has written)
    std::printf("%ld\n", summed(tree)); // expect: tasks

    Ring *ring = new Ring();
    ring->right = new Ring();
    ring->left = ring;
    so_deep(ring, 9); // expect: untasked (its walk ends in a ring too)
    std::printf("%ld\n", ring->right->value);

    const std::unique_ptr<Owned> root = owned(11);
    raised(*root); // expect: tasks
    std::printf("%ld\n", root->raise()); // expect: tasks
    Shared top;
    top.left = top.right = std::make_shared<Shared>();
    std::printf("%ld\n", top.raise()); // expect: untasked
}
