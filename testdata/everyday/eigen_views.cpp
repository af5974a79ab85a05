// Eigen's views and sizes, each beside the loop whose views overlap.
#include <Eigen/Dense>
#include <cstdio>

using Eigen::MatrixXd;

static void elements(MatrixXd &m, int n)
{
    for (int i = 0; i < n; i++) // expect: safe
        for (int j = 0; j < n; j++)
            m(i, j) = (i + 3 * j) % 7;
    for (int i = 1; i < n; i++) // expect: depends
        for (int j = 0; j < n; j++)
            m(i, j) += m(i - 1, j);
}

static void views(MatrixXd &m, const MatrixXd &b)
{
    for (int i = 0; i < m.rows(); i++) // expect: safe
        m.row(i) += 2 * b.row(i);
    for (int i = 0; i < m.cols(); i++) // expect: safe
        m.col(i) -= b.col(i);
    for (int i = 1; i < m.cols(); i++) // expect: depends
        m.col(i) += m.col(i - 1);
    for (int i = 1; i < m.rows(); i++) // expect: depends
        m.row(i) -= m.row(i - 1);
    for (int i = 0; i < m.rows(); i++) // expect: depends
        m.row(i) += b.row(i) * m.col(i).sum() / 64;
}

static void blocks(MatrixXd &m, Eigen::VectorXd &w)
{
    for (int i = 0; i < m.cols() / 2; i++) // expect: safe
        m.block(0, 2 * i, m.rows(), 2) *= 2;
    for (int i = 0; i < m.cols() - 1; i++) // expect: depends
        m.block(0, i, 3, 2).array() += i;
    for (int i = 0; i < w.size() / 4; i++) // expect: safe
        w.segment(4 * i, 4) *= i;
    for (int i = 0; i < w.size() / 4 - 1; i++) // expect: depends
        w.segment(4 * i, 5).reverseInPlace();
}

int main(int count, char **)
{
    const int n = 23 + count;
    MatrixXd m(n, n);
    elements(m, n);
    const MatrixXd b = m;
    views(m, b);
    Eigen::VectorXd w = m.col(3);
    blocks(m, w);
    std::printf("%.10g %.10g\n", m.sum(), w.dot(b.col(1)));
}
