// Geometry, statistics and small linear systems with Eigen.
#include <Eigen/Dense>
#include <cmath>
#include <cstdio>
#include <vector>

using Eigen::Matrix3d;
using Eigen::MatrixXd;
using Eigen::Vector3d;
using Eigen::VectorXd;

void rbf_kernel(const VectorXd& x, double length, MatrixXd& k) {
    for (int j = 0; j < k.cols(); ++j) { // expect: safe
        for (int i = 0; i < k.rows(); ++i) k(i, j) = std::exp(-std::pow((x(i) - x(j)) / length, 2));
    }
}

VectorXd second_derivative(const VectorXd& u, double h) {
    VectorXd d = VectorXd::Zero(u.size());
    for (Eigen::Index i = 1; i < u.size() - 1; ++i) { // expect: safe
        d[i] = (u[i - 1] - 2.0 * u[i] + u[i + 1]) / (h * h);
    }
    return d;
}

void transform_cloud(std::vector<Vector3d>& points, const Matrix3d& r, const Vector3d& t) {
    for (auto& p : points) { // expect: safe
        p = r * p + t;
    }
}

void face_normals(const std::vector<Vector3d>& v, const std::vector<Eigen::Vector3i>& faces,
                  std::vector<Vector3d>& normal) {
    for (std::size_t f = 0; f < faces.size(); ++f) { // expect: safe
        const Vector3d e1 = v[faces[f](1)] - v[faces[f](0)];
        const Vector3d e2 = v[faces[f](2)] - v[faces[f](0)];
        normal[f] = e1.cross(e2).normalized();
    }
}

double kinetic_energy(const std::vector<Vector3d>& vel, const VectorXd& mass) {
    double energy = 0.0;
    for (std::size_t i = 0; i < vel.size(); ++i) { // expect: safe
        energy += 0.5 * mass(i) * vel[i].squaredNorm();
    }
    return energy;
}

void normalise_columns(MatrixXd& a) {
    for (Eigen::Index j = 0; j < a.cols(); ++j) { // expect: safe
        a.col(j).normalize();
    }
}

void project_rows(const MatrixXd& a, const VectorXd& w, VectorXd& score) {
    for (int i = 0; i < a.rows(); ++i) { // expect: safe
        score(i) = a.row(i).dot(w);
    }
}

void assign_clusters(const MatrixXd& data, const MatrixXd& centres, Eigen::VectorXi& label) {
    for (int i = 0; i < data.rows(); ++i) { // expect: safe
        Eigen::Index best;
        (centres.rowwise() - data.row(i)).rowwise().squaredNorm().minCoeff(&best);
        label(i) = static_cast<int>(best);
    }
}

void invert_jacobians(const std::vector<Matrix3d>& jac, std::vector<Matrix3d>& inv, VectorXd& det) {
    for (std::size_t e = 0; e < jac.size(); ++e) { // expect: safe
        det(e) = jac[e].determinant();
        inv[e] = jac[e].inverse();
    }
}

void solve_blocks(const std::vector<Matrix3d>& a, const std::vector<Vector3d>& b, std::vector<Vector3d>& x) {
    for (std::size_t i = 0; i < a.size(); ++i) { // expect: safe
        x[i] = a[i].llt().solve(b[i]);
    }
}

void principal_stress(const std::vector<Matrix3d>& stress, VectorXd& largest) {
    for (std::size_t i = 0; i < stress.size(); ++i) { // expect: safe
        Eigen::SelfAdjointEigenSolver<Matrix3d> solver;
        solver.computeDirect(stress[i]);
        largest(i) = solver.eigenvalues()(2);
    }
}

MatrixXd softmax_rows(const MatrixXd& logits) {
    MatrixXd p(logits.rows(), logits.cols());
    for (int i = 0; i < logits.rows(); ++i) { // expect: safe
        Eigen::RowVectorXd e = (logits.row(i).array() - logits.row(i).maxCoeff()).exp();
        p.row(i) = e / e.sum();
    }
    return p;
}

void add_gravity(VectorXd& force, const VectorXd& mass, const Vector3d& g) {
    for (int i = 0; i < mass.size(); ++i) { // expect: safe
        force.segment<3>(3 * i) += mass(i) * g;
    }
}

void radii(const std::vector<double>& xyz, std::vector<double>& r) {
    for (std::size_t i = 0; i < r.size(); ++i) { // expect: safe
        Eigen::Map<const Vector3d> p(&xyz[3 * i]);
        r[i] = p.norm();
    }
}

void spin(std::vector<Vector3d>& points, const VectorXd& angle) {
    for (std::size_t i = 0; i < points.size(); ++i) { // expect: safe
        const Eigen::Quaterniond q(Eigen::AngleAxisd(angle(i), Vector3d::UnitZ()));
        points[i] = q * points[i];
    }
}

Vector3d centre_of_mass(const std::vector<Vector3d>& points, const VectorXd& mass) {
    Vector3d moment = Vector3d::Zero();
    for (std::size_t i = 0; i < points.size(); ++i) { // expect: missed (a sum of vectors)
        moment += mass(i) * points[i];
    }
    return moment / mass.sum();
}

int main(int argc, char**) {
    int n = 200 + argc;
    int m = 7 + argc;
    VectorXd x = VectorXd::LinSpaced(n, 1.0, 2.0), w = VectorXd::Ones(m), out(n);
    VectorXd force = VectorXd::Zero(3 * n);
    MatrixXd k(n, n), data(n, m);
    Eigen::VectorXi label(n);
    std::vector<Vector3d> points(n), normal(n), solution(n);
    std::vector<Eigen::Vector3i> faces(n);
    std::vector<Matrix3d> tensors(n), inv(n);
    std::vector<double> xyz(3 * n), r(n);
    for (int i = 0; i < n; ++i) {
        points[i] = Vector3d(std::cos(0.3 * i), std::sin(0.3 * i), 0.01 * i);
        faces[i] = Eigen::Vector3i(i, (i + 1) % n, (i + 2) % n);
        tensors[i] = Matrix3d::Identity() + points[i] * points[i].transpose();
        for (int d = 0; d < 3; ++d) xyz[3 * i + d] = points[i](d);
        for (int j = 0; j < m; ++j) data(i, j) = std::sin(0.4 * i + 0.9 * j);
    }
    Matrix3d rot;
    rot << 0, -1, 0, 1, 0, 0, 0, 0, 1;

    rbf_kernel(x, 0.2, k);
    transform_cloud(points, rot, Vector3d(1, 2, 3));
    face_normals(points, faces, normal);
    normalise_columns(data);
    project_rows(data, w, out);
    double sum = k.sum() + second_derivative(out, 0.1).norm() + kinetic_energy(points, x) + normal[3].z();
    MatrixXd centres = data.topRows(4);
    assign_clusters(data, centres, label);
    invert_jacobians(tensors, inv, out);
    solve_blocks(tensors, points, solution);
    sum += label.sum() + out.sum() + inv[5].trace() + solution[7].sum();
    principal_stress(tensors, out);
    add_gravity(force, x, Vector3d(0, 0, -9.81));
    radii(xyz, r);
    spin(points, x);
    sum += out.sum() + softmax_rows(data).col(0).sum() + force.sum() + r[n / 2];
    sum += centre_of_mass(points, x).sum();
    std::printf("checksum %.8g\n", sum);
    return 0;
}
