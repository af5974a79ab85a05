// Eigen loops that resemble those of eigen.cpp but whose iterations are not independent.
#include <Eigen/Dense>
#include <cmath>
#include <cstdio>
#include <vector>

using Eigen::Matrix3d;
using Eigen::MatrixXd;
using Eigen::Vector3d;
using Eigen::VectorXd;

void taper_frames(std::vector<double>& signal, const VectorXd& window) {
    const int length = static_cast<int>(window.size());
    const int hop = length / 2;
    const int frames = (static_cast<int>(signal.size()) - length) / hop + 1;
    for (int f = 0; f < frames; ++f) { // expect: depends
        Eigen::Map<VectorXd> frame(&signal[f * hop], length);
        frame.array() *= window.array();
    }
}

void smooth(VectorXd& u) {
    const Eigen::Index n = u.size() - 1;
    Eigen::Map<const VectorXd> left(u.data(), n);
    Eigen::Map<VectorXd> right(u.data() + 1, n);
    for (Eigen::Index i = 0; i < n; ++i) { // expect: depends
        right(i) = 0.5 * (right(i) + left(i));
    }
}

void collect_columns(const MatrixXd& a, MatrixXd& out) {
    for (int j = 0; j < a.cols(); ++j) { // expect: depends
        out.conservativeResize(a.rows(), j + 1);
        out.col(j) = a.col(j).normalized();
    }
}

void orthonormalise_columns(MatrixXd& a) {
    for (Eigen::Index j = 0; j < a.cols(); ++j) { // expect: depends
        for (Eigen::Index k = 0; k < j; ++k) a.col(j) -= a.col(k).dot(a.col(j)) * a.col(k);
        a.col(j).normalize();
    }
}

void vertex_normals(const std::vector<Vector3d>& v, const std::vector<Eigen::Vector3i>& faces,
                    std::vector<Vector3d>& normal) {
    for (std::size_t f = 0; f < faces.size(); ++f) { // expect: depends
        const Vector3d e1 = v[faces[f](1)] - v[faces[f](0)];
        const Vector3d e2 = v[faces[f](2)] - v[faces[f](0)];
        for (int c = 0; c < 3; ++c) normal[faces[f](c)] += e1.cross(e2);
    }
}

void add_spring_forces(VectorXd& force, const VectorXd& tension, const Vector3d& axis) {
    Eigen::Matrix<double, 6, 1> shape;
    shape << axis, -axis;
    for (int i = 0; i < tension.size() - 1; ++i) { // expect: depends
        force.segment<6>(3 * i) += tension(i) * shape;
    }
}

void jitter(std::vector<Vector3d>& points, double amplitude) {
    for (auto& p : points) { // expect: depends
        p += amplitude * Vector3d::Random();
    }
}

void solve_blocks(const std::vector<Matrix3d>& a, const std::vector<Vector3d>& b, std::vector<Vector3d>& x) {
    Eigen::LLT<Matrix3d> llt;
    for (std::size_t i = 0; i < a.size(); ++i) { // expect: depends
        if (i % 10 == 0) llt.compute(a[i]);
        x[i] = llt.solve(b[i]);
    }
}

void spin(std::vector<Vector3d>& points, const VectorXd& angle) {
    Eigen::Quaterniond q = Eigen::Quaterniond::Identity();
    for (std::size_t i = 0; i < points.size(); ++i) { // expect: depends
        q *= Eigen::Quaterniond(Eigen::AngleAxisd(angle(i), Vector3d::UnitZ()));
        points[i] = q * points[i];
    }
}

void relax(const MatrixXd& a, const VectorXd& b, VectorXd& x) {
    for (int i = 0; i < a.rows(); ++i) { // expect: depends
        x(i) += (b(i) - a.row(i).dot(x)) / a(i, i);
    }
}

int main(int argc, char**) {
    int n = 200 + argc;
    int m = 7 + argc;
    VectorXd x = VectorXd::LinSpaced(n, 1.0, 2.0), window = VectorXd::LinSpaced(m, 0.5, 1.0);
    VectorXd u = x, guess = VectorXd::Zero(n), force = VectorXd::Zero(3 * n);
    MatrixXd data(n, m), collected, a = MatrixXd::Constant(n, n, 0.01);
    std::vector<double> signal(n, 1.0);
    std::vector<Vector3d> points(n), normal(n, Vector3d::Zero()), solution(n);
    std::vector<Eigen::Vector3i> faces(n);
    std::vector<Matrix3d> tensors(n);
    for (int i = 0; i < n; ++i) {
        a(i, i) = 4.0;
        points[i] = Vector3d(std::cos(0.3 * i), std::sin(0.3 * i), 0.01 * i);
        faces[i] = Eigen::Vector3i(i, (i + 1) % n, (i + 2) % n);
        tensors[i] = Matrix3d::Identity() + points[i] * points[i].transpose();
        for (int j = 0; j < m; ++j) data(i, j) = std::cos(0.01 * i * (j + 1));
    }
    taper_frames(signal, window);
    smooth(u);
    collect_columns(data, collected);
    orthonormalise_columns(data);
    vertex_normals(points, faces, normal);
    add_spring_forces(force, x, Vector3d::UnitX());
    jitter(points, 0.01);
    solve_blocks(tensors, points, solution);
    spin(points, x);
    relax(a, x, guess);
    double sum = u.sum() + collected.sum() + data.sum() + force.norm() + guess.sum();
    for (int i = 0; i < n; ++i) sum += signal[i] + normal[i].z() + solution[i].x() + points[i].y();
    std::printf("checksum %.8g\n", sum);
    return 0;
}
