int live;
struct Counted {
    int id = 3;
    Counted(int step = 1) { live += step; }
    ~Counted() { --live; }
};
struct Holder : Counted {
    Counted member;
    int copy = id;
    Holder() : member(2) {}
};
struct Shape { virtual int area() { return 0; } };
struct Tag { int tag; };
struct Square : Shape, Tag { int area() override { return tag; } };
struct View { int &target; int scale = 2; };
template <class T> struct Box { T value; ~Box() { live = 0; } };
template <int N> int times(int x) { if constexpr (N == 0) return 0; else return N * x; }

void lifetimes()
{
    Holder holder;
    Holder copy = holder;
    int id = Counted().id;
    Box<int> box;
    delete new Counted(5);
}

int dispatch(Shape &shape, Square *square)
{
    Tag *second = square;
    return shape.area() + square->Shape::area() + times<3>(second->tag);
}

void references(int a, int b, Tag tag)
{
    int &either = a < b ? a : b;
    int least = a < b ? a : b;
    const int &temporary = static_cast<int>(a);
    static_cast<int &>(a) = 1;
    ++(a += 2);
    View view{a};
    auto &[part] = tag;
    part = view.target;
}

void decayed(double row[8])
{
    auto next = row;
    *++next = 1;
}

void lambdas(int copied, int shared)
{
    auto listed = [copied, &shared, sum = copied + 1] { shared = copied + sum; };
    auto generic = [=](auto x) { return x + copied; };
    listed();
    generic(1);
}

void conditions(int n)
{
    if (n = 1; int m = n) n = m;
    while (int m = n) n = m - 1;
    static int first = n;
    try { throw 1; } catch (int caught) { n = caught; }
}
